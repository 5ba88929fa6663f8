-- The features of the patients whose reasons are listed.
SELECT
    ranked.rank,
    scoring_features.*
FROM ranked
INNER JOIN scoring_features ON ranked.sample_id = scoring_features.sample_id
WHERE ranked.rank <= $explained
ORDER BY ranked.rank
