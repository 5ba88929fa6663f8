-- One row an index event, with its index stay if it has one: the stay that has begun by then, and reaches its day.
WITH listed AS (
    SELECT * FROM index_events
    UNION ALL BY NAME
    SELECT NULL::VARCHAR[] AS covariates
    WHERE FALSE
)

SELECT
    sample_id_of(listed.subject_id, listed.index_time) AS sample_id,
    listed.subject_id,
    listed.index_time::DATE AS index_date,
    listed.index_time,
    listed.covariates,
    listed.unfit,
    stays.start_time AS stay_start_time,
    stays.end_date AS stay_end,
    stays.end_time AS stay_end_time,
    stays.end_usable AS stay_end_usable
FROM listed
LEFT JOIN stays
    ON
        listed.subject_id = stays.subject_id
        AND listed.index_time >= stays.start_time AND listed.index_time <= day_end(stays.end_date)
