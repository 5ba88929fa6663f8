-- One row an ATLAS cohort that a patient of the extract is in.
SELECT DISTINCT cohort_definition_id FROM entries
WHERE subject_id IN (SELECT patients.subject_id FROM patients)
ORDER BY cohort_definition_id
