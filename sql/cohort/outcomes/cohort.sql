-- One row a patient and day on which they enter the ATLAS cohort.
SELECT DISTINCT
    subject_id,
    day_end(cohort_start_date) AS outcome_time
FROM raw_outcome_cohort
WHERE cohort_definition_id = $outcome_cohort_id AND cohort_start_date IS NOT NULL
