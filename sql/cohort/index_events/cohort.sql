-- One row a patient and day on which they enter the ATLAS cohort.
SELECT DISTINCT
    subject_id,
    day_end(cohort_start_date) AS index_time,
    NULL::VARCHAR AS unfit
FROM raw_index_cohort
WHERE cohort_definition_id = $index_cohort_id AND cohort_start_date IS NOT NULL
