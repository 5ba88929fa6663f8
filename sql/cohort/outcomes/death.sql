-- One row a patient who died.
SELECT
    subject_id,
    death_date AS outcome_date
FROM patients
WHERE death_date IS NOT NULL
