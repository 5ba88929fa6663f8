-- One row a row of the user's predictions. A sample is named by its id, or else by its patient and index date.
SELECT
    coalesce(sample_id, sample_id_of(subject_id, coalesce(index_date, prediction_time))) AS sample_id,
    try_cast(coalesce(risk, predicted_boolean_probability) AS DOUBLE) AS risk
FROM raw_own_predictions
