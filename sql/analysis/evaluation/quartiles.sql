-- One row a split and outcome: its size, and the quartiles of age and of codes. A patient counts once a sample.
SELECT
    shown_split,
    outcome,
    count(*) AS samples,
    count(DISTINCT subject_id) AS patients,
    quantile_cont(age, [0.25, 0.5, 0.75]) AS age,
    quantile_cont(codes, [0.25, 0.5, 0.75]) AS codes
FROM strata
GROUP BY shown_split, outcome
ORDER BY list_position(['all', 'train', 'validation', 'test'], shown_split), outcome
