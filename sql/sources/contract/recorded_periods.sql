-- One row a period in which a patient is observed.
SELECT
    NULL::BIGINT AS subject_id,
    NULL::DATE AS start_date,
    NULL::DATE AS end_date
WHERE FALSE
