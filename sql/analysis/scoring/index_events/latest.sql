-- One row a patient: their latest index event, up to the scoring date if there is one.
WITH latest AS (
    SELECT * FROM every_event
    WHERE coalesce(index_time <= day_end($as_of::DATE), TRUE)
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY index_time DESC) = 1
)

SELECT
    patients.subject_id,
    latest.index_time,
    CASE
        WHEN latest.subject_id IS NULL THEN 'no index event'
        WHEN latest.unfit IS NOT NULL THEN latest.unfit
        WHEN latest.index_time::DATE + $hold_off_days + $horizon_days::INTEGER <= $as_of::DATE
            THEN 'the days of the risk are past'
    END AS unfit
FROM patients
LEFT JOIN latest ON patients.subject_id = latest.subject_id
