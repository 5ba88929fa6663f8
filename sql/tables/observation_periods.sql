-- One row an unbroken period of observation. Periods that overlap or adjoin are one; a real gap is never bridged.
WITH marked AS (
    SELECT
        *,
        coalesce(start_date - 1 > max(end_date) OVER earlier, TRUE) AS opens_period
    FROM recorded_periods
    WINDOW earlier AS (
        PARTITION BY subject_id ORDER BY start_date, end_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),

numbered AS (
    SELECT
        *,
        count(*) FILTER (WHERE opens_period) OVER (PARTITION BY subject_id ORDER BY start_date) AS period_number
    FROM marked
)

SELECT
    subject_id,
    min(start_date) AS start_date,
    max(end_date) AS end_date
FROM numbered
GROUP BY subject_id, period_number
