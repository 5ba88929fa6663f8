-- One row a daily context, as the treatment embedding sees it.
SELECT
    subject_id,
    day,
    known_on,
    if($with_diagnoses, list_concat(diagnoses, drugs), drugs) AS codes
FROM daily_contexts
