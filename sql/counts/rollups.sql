-- Drugs that are replaced.
SELECT
    'drugs' AS label,
    count(*) AS row_count,
    count(*) AS patients
FROM written
WHERE starts_with(token, 'rx/')
