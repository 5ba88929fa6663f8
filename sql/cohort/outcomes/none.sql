-- No rows: no outcome keeps a patient off this risk list.
SELECT
    NULL::BIGINT AS subject_id,
    NULL::TIMESTAMP AS outcome_time
WHERE FALSE
