-- One row a patient: the last day of their latest stay, up to the scoring date if there is one.
WITH latest_stays AS (
    SELECT * FROM stays
    WHERE coalesce(start_date <= $as_of::DATE, TRUE)
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY start_date DESC) = 1
)

SELECT
    patients.subject_id,
    day_end(latest_stays.end_date) AS index_time,
    CASE
        WHEN latest_stays.subject_id IS NULL THEN 'no stay'
        WHEN latest_stays.end_date > $as_of::DATE OR NOT latest_stays.end_usable
            THEN 'still in hospital, or no discharge on record'
        WHEN latest_stays.end_date + $hold_off_days + $horizon_days::INTEGER <= $as_of::DATE
            THEN 'the days of the risk are past'
    END AS unfit
FROM patients
LEFT JOIN latest_stays ON patients.subject_id = latest_stays.subject_id
