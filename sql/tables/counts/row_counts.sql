-- Rows by source table and fate. Every row is kept or dropped for one reason; a kept row may have several repairs.
WITH fates AS (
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
    SELECT origin, 'rows' AS fate, if(dropped IS NULL, 'kept', 'dropped') AS reason, subject_id, row_count FROM fates
    UNION ALL
    SELECT origin, 'rows' AS fate, 'read' AS reason, subject_id, row_count FROM fates
    UNION ALL
    SELECT origin, 'rows' AS fate, 'repaired' AS reason, subject_id, row_count FROM fates
    WHERE dropped IS NULL AND repaired IS NOT NULL
    UNION ALL
    SELECT origin, 'dropped' AS fate, dropped AS reason, subject_id, row_count FROM fates
    WHERE dropped IS NOT NULL
    UNION ALL
    SELECT origin, 'repaired' AS fate, unnest(string_split(repaired, '; ')) AS reason, subject_id, row_count FROM fates
    WHERE dropped IS NULL
)

SELECT
    origin,
    fate,
    reason,
    sum(row_count) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM listed
GROUP BY origin, fate, reason
