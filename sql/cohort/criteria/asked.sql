-- One row a sample and criterion, with the last moment that the criterion sees: the index time, or with hindsight the
-- end of the index stay's last day.
SELECT DISTINCT
    indexes.sample_id,
    indexes.subject_id,
    indexes.index_time,
    indexes.stay_start_time,
    criteria.position,
    if(criteria.hindsight, greatest(indexes.index_time, day_end(indexes.stay_end)), indexes.index_time) AS known_until,
    $hide_discharge AND NOT criteria.hindsight AS hide_discharge
FROM indexes
CROSS JOIN criteria
WHERE indexes.unfit IS NULL
