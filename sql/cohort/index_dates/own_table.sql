-- One row a row of the user's own table.
SELECT
    subject_id,
    index_date,
    CASE
        WHEN index_date IS NULL OR label IS NULL THEN 'no index date or no label'
        WHEN count(DISTINCT label) OVER (PARTITION BY subject_id, index_date) > 1 THEN 'listed with both labels'
        WHEN row_number() OVER (PARTITION BY subject_id, index_date ORDER BY label NULLS LAST) > 1 THEN 'listed twice'
    END AS unfit
FROM raw_own_samples
