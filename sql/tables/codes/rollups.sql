-- One row a token that the settings replace: a drug wherever it appears, or a diagnosis in the daily contexts.
SELECT
    token,
    CASE
        WHEN kind = 'rx' AND $drug_tokens = 'ingredient' THEN 'rx/ingredient/' || ingredient
        WHEN kind = 'rx' AND $drug_tokens = 'class' THEN group_token
        WHEN kind = 'dx' AND $daily_diagnoses = 'group' THEN group_token
    END AS stands_as,
    training_patients AS patients
FROM codes
WHERE stands_as <> token
