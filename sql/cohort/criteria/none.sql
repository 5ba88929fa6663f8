-- No rows: this task has no criteria of its own.
SELECT
    NULL::BIGINT AS sample_id,
    NULL::VARCHAR AS reason
WHERE FALSE
