-- The features of the patients whose reasons are listed.
SELECT
    ranked.rank,
    scores.*
FROM ranked
INNER JOIN scores ON ranked.subject_id = scores.subject_id
WHERE ranked.rank <= $explained
ORDER BY ranked.rank
