-- Rows by source table and what became of them.
-- Every row is kept or dropped for one reason; a kept row may have several repairs.
WITH grouped AS (
    SELECT
        origin,
        subject_id,
        dropped,
        nullif(repaired, '') AS repaired,
        count(*) AS row_count
    FROM judged_rows
    GROUP BY ALL
),

listed AS (
    SELECT origin, 'rows' AS heading, if(dropped IS NULL, 'kept', 'dropped') AS reason, subject_id, row_count
    FROM grouped
    UNION ALL
    SELECT origin, 'rows' AS heading, 'read' AS reason, subject_id, row_count FROM grouped
    UNION ALL
    SELECT origin, 'rows' AS heading, 'repaired' AS reason, subject_id, row_count FROM grouped
    WHERE dropped IS NULL AND repaired IS NOT NULL
    UNION ALL
    SELECT origin, 'dropped' AS heading, dropped AS reason, subject_id, row_count FROM grouped
    WHERE dropped IS NOT NULL
    UNION ALL
    SELECT origin, 'repaired' AS heading, unnest(string_split(repaired, '; ')) AS reason, subject_id, row_count
    FROM grouped
    WHERE dropped IS NULL
)

SELECT
    origin,
    heading,
    reason,
    sum(row_count) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM listed
GROUP BY origin, heading, reason
