-- One row: the last day on which the extract is complete, or NULL without observation periods.
-- That is the latest end of a period, unless it lies over 90 days after the 99.9th percentile of visit starts:
-- one period left open until 2099 would otherwise turn every unobserved year into negatives.
WITH latest AS (
    SELECT
        (SELECT max(end_date) FROM observation_periods) AS period_end,
        (SELECT quantile_disc(start_date, 0.999) FROM visits) AS visit_start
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
