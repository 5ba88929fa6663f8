-- One row a token that the extract names.
SELECT
    NULL::VARCHAR AS token,
    NULL::VARCHAR AS name
WHERE FALSE
