-- No rows: this task keeps a sample however many codes its windows hold.
SELECT
    NULL::BIGINT AS sample_id,
    NULL::BIGINT AS codes
WHERE FALSE
