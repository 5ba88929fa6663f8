-- One row a patient, at the time that is asked for.
SELECT
    subject_id,
    $index_time::TIMESTAMP AS index_time,
    $own_covariates::VARCHAR[] AS covariates,
    NULL::VARCHAR AS unfit
FROM patients
