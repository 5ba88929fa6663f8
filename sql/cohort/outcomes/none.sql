-- No rows: no earlier outcome keeps a patient off this task's risk list.
SELECT
    NULL::BIGINT AS subject_id,
    NULL::TIMESTAMP AS outcome_time
WHERE FALSE
