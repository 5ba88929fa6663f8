-- The edge of the rule on transfers: a return on the day of discharge joins the stay, and one on the next day does not.
WITH returns AS (
    SELECT DISTINCT
        later.subject_id,
        later.start_date,
        'same_day_returns' AS label
    FROM visits AS earlier
    INNER JOIN visits AS later
        ON earlier.subject_id = later.subject_id AND earlier.end_date = later.start_date
    WHERE
        earlier.inpatient AND later.inpatient
        AND (earlier.start_date, earlier.end_date, earlier.visit_id)
        < (later.start_date, later.end_date, later.visit_id)
    UNION ALL
    SELECT
        later.subject_id,
        later.start_date,
        'next_day_returns' AS label
    FROM written AS earlier
    INNER JOIN written AS later ON earlier.subject_id = later.subject_id AND earlier.end_date + 1 = later.start_date
    UNION ALL
    SELECT
        subject_id,
        start_date,
        'unplanned' AS label
    FROM written
    WHERE unplanned
    UNION ALL
    SELECT
        subject_id,
        start_date,
        'without_time_of_day' AS label
    FROM written
    WHERE is_whole_day(start_time)
)

SELECT
    label,
    count(*) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM returns
GROUP BY label
