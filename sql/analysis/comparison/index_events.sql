-- One row a test sample of a patient whom the previous model has not seen, in training or in validation.
-- With an unchanged split that is every test sample.
WITH seen AS (
    SELECT if($key = 'source_key', earlier.source_key, earlier.subject_id::VARCHAR) AS known_as
    FROM previous_patients AS earlier
    INNER JOIN previous_splits ON earlier.subject_id = previous_splits.subject_id
    WHERE previous_splits.split <> 'test'
)

SELECT
    cohort.subject_id,
    cohort.index_time,
    cohort.covariates,
    NULL::VARCHAR AS unfit
FROM cohort
INNER JOIN patients ON cohort.subject_id = patients.subject_id
ANTI JOIN seen ON if($key = 'source_key', patients.source_key, patients.subject_id::VARCHAR) = seen.known_as
WHERE is_tested(cohort.split, cohort.fold)
