-- One row a patient, on the scoring date. They must be under observation then.
-- A period that ends at the patient's last record does not say that they left, since the next record would extend it.
-- Such a patient counts as under observation for 365 days after a record. So does everyone, where most periods end so.
WITH records AS (
    SELECT subject_id, end_date AS day FROM visits
    UNION ALL
    SELECT subject_id, known_on AS day FROM events
),

last_records AS (
    SELECT
        subject_id,
        max(day) AS last_day,
        max(day) FILTER (WHERE day <= $as_of::DATE) AS latest_known
    FROM records
    GROUP BY subject_id
),

periods AS (
    SELECT subject_id, max(end_date) AS end_date FROM observation_periods
    WHERE start_date <= $as_of::DATE
    GROUP BY subject_id
)

SELECT
    patients.subject_id,
    day_end($as_of::DATE) AS index_time,
    CASE
        WHEN periods.end_date >= $as_of::DATE THEN NULL
        WHEN
            (periods.end_date = last_records.last_day OR ($periods_follow_records AND periods.end_date IS NOT NULL))
            AND $as_of::DATE - last_records.latest_known < 365
            THEN NULL
        ELSE 'not under observation'
    END AS unfit
FROM patients
LEFT JOIN periods ON patients.subject_id = periods.subject_id
LEFT JOIN last_records ON patients.subject_id = last_records.subject_id
