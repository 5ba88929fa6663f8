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
    may_go_on(stays.end_date, stays.end_usable, index_date) AS stay_end_unknown,
    index_date <= stays.end_date OR stay_end_unknown AS in_stay,
    if(in_stay, stays.start_time, NULL) AS stay_start_time,
    if(in_stay, stays.end_date, NULL) AS stay_end
FROM listed
ASOF LEFT JOIN stays ON listed.subject_id = stays.subject_id AND listed.index_time >= stays.start_time
