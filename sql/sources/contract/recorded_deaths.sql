-- One row a record of a death outside the patient table.
SELECT
    NULL::BIGINT AS subject_id,
    NULL::DATE AS death_date,
    NULL::TIME AS time_of_day,
    -- The date is that of a discharge, and yields to any other.
    NULL::BOOLEAN AS by_discharge
WHERE FALSE
