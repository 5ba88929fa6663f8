-- One row a row of observation_period. A period with no end is still open, and is later cut at the data end.
SELECT
    'observation_period' AS origin,
    observation_period.person_id AS subject_id,
    observation_period.observation_period_start_date AS start_date,
    coalesce(observation_period.observation_period_end_date, DATE '9999-12-31') AS end_date,
    CASE
        WHEN patients.subject_id IS NULL THEN 'unknown patient'
        WHEN start_date IS NULL THEN 'no start'
        WHEN end_date < start_date THEN 'ends before it starts'
    END AS dropped,
    if(observation_period.observation_period_end_date IS NULL, 'no end: open until the data end', NULL) AS repaired
FROM raw_observation_period AS observation_period
LEFT JOIN patients ON observation_period.person_id = patients.subject_id
