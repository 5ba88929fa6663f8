-- One row a sample and a period that has begun, cut at the index date.
SELECT
    periods.* REPLACE (least(periods.end_date, samples.index_date) AS end_date),
    samples.round
FROM known_samples AS samples
INNER JOIN observation_periods AS periods
    ON samples.subject_id = periods.subject_id AND samples.index_date >= periods.start_date
