-- One row a row of the visit table.
SELECT
    -- The raw table that the row is counted under.
    NULL::VARCHAR AS origin,
    NULL::BIGINT AS subject_id,
    NULL::BIGINT AS visit_id,
    NULL::DATE AS start_date,
    NULL::DATE AS recorded_end,
    NULL::TIME AS start_time_of_day,
    NULL::TIME AS end_time_of_day,
    -- The end is that of the extract, and no discharge.
    NULL::BOOLEAN AS still_open,
    -- 0 for an inpatient visit, and NULL for one that never is.
    NULL::INTEGER AS midnights_to_be_inpatient,
    NULL::BOOLEAN AS of_known_kind,
    -- NULL leaves it to admission_type.
    NULL::BOOLEAN AS emergency,
    NULL::VARCHAR AS admission_type,
    NULL::BIGINT AS visit_concept_id
WHERE FALSE
