-- One row a row of the user's predictions. A sample is named by its id, by its patient and index, or by both.
-- The index date will do for a sample with a time, unless the patient has two on that day.
-- No risk reaches a thousand, so a comma in one is a decimal comma.
WITH given AS (
    SELECT
        sample_id,
        subject_id,
        coalesce(
            index_time + index_time__time,
            prediction_time + prediction_time__time,
            moment(coalesce(index_date, index_time, prediction_time), index_date__time)
        ) AS stamp,
        try_cast(replace(coalesce(risk, predicted_boolean_probability), ',', '.') AS DOUBLE) AS risk
    FROM raw_own_predictions
),

only_samples AS (
    SELECT subject_id, index_date, min(sample_id) AS sample_id FROM cohort
    GROUP BY subject_id, index_date
    HAVING count(*) = 1
)

SELECT
    coalesce(only_samples.sample_id, sample_id_of(given.subject_id, given.stamp)) AS by_patient,
    coalesce(given.sample_id, by_patient) AS sample_id,
    given.risk
FROM given
LEFT JOIN only_samples ON given.subject_id = only_samples.subject_id AND given.stamp::DATE = only_samples.index_date
