-- One row: the last day on which the extract is complete, or NULL without observation periods.
-- That is the latest end of a period, unless it lies over 90 days after the 99.9th percentile of visit starts:
-- one period left open until 2099 would otherwise turn every unobserved year into negatives.
-- The percentile is quantile_disc's, found from counts by day so that the visits need not fit in memory.
WITH starts AS (
    SELECT
        start_date,
        1000 * sum(count(*)) OVER (ORDER BY start_date) >= 999 * sum(count(*)) OVER () AS reaches_percentile
    FROM visits
    GROUP BY start_date
),

latest AS (
    SELECT
        (SELECT max(end_date) FROM observation_periods) AS period_end,
        (
            SELECT min(start_date) FROM starts
            WHERE reaches_percentile
        ) AS visit_start
),

found AS (
    SELECT if(period_end > visit_start + 90, visit_start, period_end) AS data_end FROM latest
)

SELECT
    found.data_end,
    (
        SELECT count(DISTINCT subject_id) FROM observation_periods
        WHERE end_date >= found.data_end
    ) AS still_observed
FROM found
