-- One row a row of the user's predictions. A sample is named by its id, by its patient and index date, or by both.
-- No risk reaches a thousand, so a comma in one is a decimal comma.
SELECT
    sample_id_of(subject_id, coalesce(index_date, prediction_time)) AS by_patient,
    coalesce(raw_own_predictions.sample_id, by_patient) AS sample_id,
    try_cast(replace(coalesce(risk, predicted_boolean_probability), ',', '.') AS DOUBLE) AS risk
FROM raw_own_predictions
