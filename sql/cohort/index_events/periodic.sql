-- One row for each of the days 360, 720, ... of an observation period, whose first day is day 1.
-- Periods are cut at the data start and the data end first.
WITH periods AS (
    SELECT
        subject_id,
        greatest(start_date, $data_start::DATE) AS first_day,
        least(end_date, $data_end::DATE) AS last_day
    FROM observation_periods
)

SELECT
    subject_id,
    day_end(first_day - 1 + unnest(range($index_every_days, last_day - first_day + 2, $index_every_days))::INTEGER)
        AS index_time,
    NULL::VARCHAR AS unfit
FROM periods
