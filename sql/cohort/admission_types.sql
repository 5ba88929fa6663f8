-- One row an admission type of the extract's stays, with its patients.
SELECT
    admission_type_of(admission_type, visit_concept_id) AS name,
    count(DISTINCT subject_id) AS patients
FROM visits
WHERE inpatient AND name IS NOT NULL
GROUP BY name
ORDER BY patients DESC, name ASC
