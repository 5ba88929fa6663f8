-- One row a sample and a stay that has begun. What only its end tells is empty until that is known.
WITH begun AS (
    SELECT stays.*, samples.round, is_known(stays.end_time, TRUE, samples.known_until, samples.hide_discharge) AS ended
    FROM known_samples AS samples
    INNER JOIN stays ON samples.subject_id = stays.subject_id AND samples.known_until >= stays.start_time
)

SELECT
    subject_id,
    start_date,
    if(ended, end_date, NULL) AS end_date,
    start_time,
    if(ended, end_time, NULL) AS end_time,
    if(ended, end_usable, NULL) AS end_usable,
    if(ended, visit_count, NULL) AS visit_count,
    if(ended, unplanned, NULL) AS unplanned,
    round
FROM begun
