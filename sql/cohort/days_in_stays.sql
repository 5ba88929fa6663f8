-- One row: the samples of the user's table whose index is a whole day of a stay, and those of them before its last day.
SELECT
    count(*) AS in_stays,
    count(*) FILTER (WHERE index_date < stay_end) AS before_discharge
FROM indexes
WHERE in_stay AND NOT stay_end_unknown AND is_whole_day(index_time)
