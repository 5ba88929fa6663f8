-- By kind: distinct codes and recorded rows, and how many of each have a name and a group.
-- The patients are those of the commonest code, which is a lower bound.
WITH listed AS (
    SELECT
        kind,
        row_count,
        patients,
        unnest([
            'all',
            if(starts_with(token, 'rx/name/') OR NOT ends_with(token, '/' || name), 'named', NULL),
            if(group_source IS NOT NULL, 'grouped', NULL)
        ]) AS measure
    FROM written
),

totals AS (
    SELECT
        kind,
        measure,
        count(*) AS codes,
        sum(row_count)::BIGINT AS row_count,
        max(patients) AS patients
    FROM listed
    WHERE measure IS NOT NULL
    GROUP BY kind, measure
)

SELECT 'coverage' AS heading, kind, measure, 'codes' AS unit, codes AS row_count, patients FROM totals
UNION ALL
SELECT 'coverage' AS heading, kind, measure, 'rows' AS unit, row_count, patients FROM totals
