-- No rows: OMOP's names are in the concept table, which is read for every source.
SELECT
    NULL::VARCHAR AS token,
    NULL::VARCHAR AS name
WHERE FALSE
