-- Listed patients: all, the flagged, and those whose row needs a second look.
WITH marked AS (
    SELECT
        unnest([
            'rows',
            if(flagged, 'flagged', NULL),
            if(days_observed < $window_days * $window_count, 'briefly_observed', NULL)
        ]) AS label
    FROM ranked
)

SELECT
    label,
    count(*) AS row_count,
    count(*) AS patients
FROM marked
WHERE label IS NOT NULL
GROUP BY label
