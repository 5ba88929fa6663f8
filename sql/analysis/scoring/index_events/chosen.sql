-- One row a row of the user's table of whom to score. Without an index of its own, it gets that of the model's rule.
SELECT
    chosen.subject_id,
    coalesce(chosen.index_time, by_rule.index_time) AS index_time,
    chosen.covariates,
    CASE
        WHEN chosen.index_time IS NULL AND by_rule.unfit IS NOT NULL THEN by_rule.unfit
        WHEN coalesce(chosen.index_time, by_rule.index_time) IS NULL THEN 'no index date'
        WHEN chosen.index_time > day_end($as_of::DATE) THEN 'after the scoring date'
        WHEN
            row_number() OVER (
                PARTITION BY chosen.subject_id, coalesce(chosen.index_time, by_rule.index_time)
                ORDER BY chosen.covariates
            ) > 1
            THEN 'listed twice'
    END AS unfit
FROM raw_scoring_table AS chosen
LEFT JOIN by_rule ON chosen.subject_id = by_rule.subject_id
