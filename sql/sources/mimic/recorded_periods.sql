-- No rows: MIMIC has no observation periods.
SELECT
    NULL::BIGINT AS subject_id,
    NULL::DATE AS start_date,
    NULL::DATE AS end_date
WHERE FALSE
