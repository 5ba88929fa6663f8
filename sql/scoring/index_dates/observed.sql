-- One row a patient who is under observation on the scoring date.
SELECT
    subject_id,
    $as_of::DATE AS index_date,
    NULL::VARCHAR AS unfit
FROM observation_periods
WHERE $as_of::DATE BETWEEN start_date AND end_date
