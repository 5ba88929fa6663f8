-- One row a row of the user's own table.
-- A return on the day of a discharge continues the stay, whose codes are then not known yet. For a time between the
-- two, their absence would tell of the return.
SELECT
    own.subject_id,
    own.index_time,
    own.covariates,
    CASE
        WHEN own.index_time IS NULL OR own.label IS NULL THEN 'no index date or no label'
        WHEN count(DISTINCT own.label) OVER listed > 1 THEN 'listed with both labels'
        WHEN row_number() OVER (listed ORDER BY own.label NULLS LAST, own.covariates) > 1 THEN 'listed twice'
        WHEN
            own.index_time < stays.end_time AND NOT is_whole_day(own.index_time) AND NOT EXISTS (
                SELECT 1 FROM visits
                WHERE
                    visits.inpatient AND visits.subject_id = own.subject_id
                    AND visits.start_time <= own.index_time AND visits.end_time > own.index_time
            )
            THEN 'between two admissions of one stay'
    END AS unfit
FROM raw_own_samples AS own
ASOF LEFT JOIN stays ON own.subject_id = stays.subject_id AND own.index_time >= stays.start_time
WINDOW listed AS (PARTITION BY own.subject_id, own.index_time)
