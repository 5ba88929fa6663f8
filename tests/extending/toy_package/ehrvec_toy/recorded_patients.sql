SELECT
    'people' AS origin,
    person AS subject_id,
    born AS birth_date,
    NULL::VARCHAR AS repair,
    'F' AS sex,
    NULL::DATE AS listed_death,
    FALSE AS death_unreadable,
    NULL::VARCHAR AS race,
    NULL::VARCHAR AS year_group,
    NULL::INTEGER AS least_shift_years,
    NULL::INTEGER AS most_shift_years,
    person::VARCHAR AS source_key,
    person__written AS source_id,
    FALSE AS synthetic
FROM raw_people
