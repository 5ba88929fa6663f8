-- One row a row of the patient table.
SELECT
    -- The raw table that the row is counted under.
    NULL::VARCHAR AS origin,
    NULL::BIGINT AS subject_id,
    NULL::DATE AS birth_date,
    -- What was mended in the row, in words.
    NULL::VARCHAR AS repair,
    -- F or M. Anything else is unknown.
    NULL::VARCHAR AS sex,
    NULL::DATE AS listed_death,
    NULL::BOOLEAN AS death_unreadable,
    NULL::VARCHAR AS race,
    -- Where dates are shifted: the real years, and the bounds of the shift.
    NULL::VARCHAR AS year_group,
    NULL::INTEGER AS least_shift_years,
    NULL::INTEGER AS most_shift_years,
    -- The site's own key.
    NULL::VARCHAR AS source_key,
    -- The id as written, where ids are text.
    NULL::VARCHAR AS source_id,
    NULL::BOOLEAN AS synthetic
WHERE FALSE
