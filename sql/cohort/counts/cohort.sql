-- Samples by split, and over all splits: all of them, by label, and the negatives whose follow-up ends early.
WITH listed AS (
    SELECT
        split,
        subject_id,
        unnest([
            'samples',
            if(label, 'positive', 'negative'),
            if(follow_up_ends_early AND NOT label, 'negative_ending_early', NULL)
        ]) AS measure
    FROM written
)

SELECT
    coalesce(split, 'all') AS shown_split,
    measure,
    count(*) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM listed
WHERE measure IS NOT NULL
GROUP BY GROUPING SETS ((split, measure), (measure))
