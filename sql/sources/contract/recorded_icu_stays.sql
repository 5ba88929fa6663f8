-- One row a stay in intensive care.
SELECT
    NULL::BIGINT AS subject_id,
    NULL::TIMESTAMP AS start_time
WHERE FALSE
