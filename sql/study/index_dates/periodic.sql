-- One row for each of the days 360, 720, ... of an observation period, whose first day is day 1.
-- Periods are cut at the data end first.
SELECT
    subject_id,
    start_date - 1 + unnest(
        range($index_every_days, least(end_date, $data_end::DATE) - start_date + 2, $index_every_days)
    )::INTEGER AS index_date,
    NULL::VARCHAR AS unfit
FROM observation_periods
