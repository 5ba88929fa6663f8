-- One row a patient who died.
SELECT
    subject_id,
    death_time AS outcome_time
FROM patients
WHERE death_date IS NOT NULL
