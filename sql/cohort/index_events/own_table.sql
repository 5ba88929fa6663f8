-- One row a row of the user's own table.
SELECT
    subject_id,
    index_time,
    covariates,
    CASE
        WHEN index_time IS NULL OR label IS NULL THEN 'no index date or no label'
        WHEN count(DISTINCT label) OVER (PARTITION BY subject_id, index_time) > 1 THEN 'listed with both labels'
        WHEN row_number() OVER (PARTITION BY subject_id, index_time ORDER BY label NULLS LAST, covariates) > 1
            THEN 'listed twice'
    END AS unfit
FROM raw_own_samples
