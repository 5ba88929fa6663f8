-- Under cross-validation, each fold's samples, and those of them with the outcome.
SELECT
    'by_fold' AS heading,
    fold,
    measure,
    count(*) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM (SELECT fold, subject_id, unnest(['samples', if(label, 'positive', 'negative')]) AS measure FROM written)
WHERE fold IS NOT NULL
GROUP BY fold, measure
