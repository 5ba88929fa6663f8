-- Listed patients: all, the flagged, and those whose row needs a second look.
WITH marked AS (
    SELECT
        subject_id,
        unnest([
            'rows',
            if(flagged, 'flagged', NULL),
            if(24 * days_observed < $window_hours * $window_count, 'briefly_observed', NULL)
        ]) AS label
    FROM ranked
)

SELECT
    label,
    count(*) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM marked
WHERE label IS NOT NULL
GROUP BY label
