-- The recorded diagnoses, by whether the scores can read them.
SELECT
    if(starts_with(token, 'dx/ICD'), 'icd_diagnoses', 'other_diagnoses') AS label,
    count(*) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM events
WHERE kind = 'dx'
GROUP BY label
