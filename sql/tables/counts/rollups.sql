-- Tokens that are replaced, by kind.
SELECT
    token[:2] AS kind,
    count(*) AS row_count,
    count(*) AS patients
FROM written
GROUP BY kind
