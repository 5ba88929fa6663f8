-- One row a patient, on the day that is asked for.
SELECT
    subject_id,
    $index_date::DATE AS index_date,
    NULL::VARCHAR AS unfit
FROM patients
