-- One row a sample that misses an inclusion criterion or meets an exclusion criterion, with the first such.
SELECT
    asked.sample_id,
    arg_min(criteria.reason, criteria.position) AS reason
FROM asked
INNER JOIN criteria ON asked.position = criteria.position
LEFT JOIN (
    SELECT * FROM met
    UNION
    SELECT * FROM met_by_own_sql
) AS found
    ON asked.sample_id = found.sample_id AND asked.position = found.position
WHERE criteria.includes = (found.sample_id IS NULL)
GROUP BY asked.sample_id
