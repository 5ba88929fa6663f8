-- One row a patient: day 360 of their first observation period, which must last to the end of the hold-off.
-- This is the published design. It selects on the future, since the record must go on past the index date.
SELECT
    subject_id,
    greatest(start_date, $data_start::DATE) - 1 + $index_every_days AS index_date,
    day_end(index_date) AS index_time,
    if(
        least(end_date, $data_end::DATE) < index_date + $hold_off_days,
        'the record ends within the hold-off or before',
        NULL
    ) AS unfit
FROM observation_periods
WHERE end_date >= $data_start::DATE
QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY start_date) = 1
