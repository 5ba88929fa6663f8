-- One row a recorded code, dated when it can be known:
--   1. A billing code takes its admission's last day, and any other code its own date.
--   2. A code that names one of its patient's visits is never dated before that visit's start.
--   3. A diagnosis or procedure dated within a stay, ends included, moves to that stay's last day.
--   4. A drug is active from its date to its end, both included; on its date alone if the end is missing or earlier.
--   5. A drug is known at its start, and a stay's diagnoses and procedures at its end. The rest is known at the end of
--      its day, since until then a stay may begin, and take it in.
WITH named_visits AS (
    SELECT
        subject_id,
        visit_id,
        max(start_date) AS start_date,
        max(start_time) AS start_time,
        max(end_date) AS end_date
    FROM visits
    GROUP BY subject_id, visit_id
),

dated AS (
    SELECT
        recorded.*,
        if(recorded.at_visit_end, named_visits.end_date, recorded.recorded_on) AS own_date,
        coalesce(own_date < named_visits.start_date, FALSE) AS before_its_visit,
        recorded.visit_id <> 0 AND named_visits.visit_id IS NULL AS of_unknown_visit,
        if(before_its_visit, named_visits.start_date, own_date) AS earliest,
        greatest(recorded.recorded_on + recorded.time_of_day, named_visits.start_time) AS timed
    FROM recorded_events AS recorded
    LEFT JOIN
        named_visits
        ON recorded.subject_id = named_visits.subject_id AND recorded.visit_id = named_visits.visit_id
),

stay_days AS (
    SELECT
        subject_id,
        end_date,
        end_time,
        start_date + unnest(range(end_date - start_date + 1))::INTEGER AS day
    FROM stays
),

placed AS (
    SELECT
        dated.*,
        stay_days.end_date AS stay_end,
        stay_days.end_time AS stay_end_time
    FROM dated
    LEFT JOIN stay_days ON dated.subject_id = stay_days.subject_id AND dated.earliest = stay_days.day
)

SELECT
    placed.subject_id,
    if(placed.kind = 'rx', placed.earliest, coalesce(placed.stay_end, placed.earliest)) AS known_on,
    CASE
        WHEN placed.kind <> 'rx' THEN coalesce(placed.stay_end_time, day_end(known_on))
        WHEN placed.time_of_day IS NULL THEN day_end(known_on)
        ELSE placed.timed
    END AS known_at,
    placed.token,
    placed.kind,
    if(placed.kind = 'rx', greatest(placed.earliest, placed.recorded_end), NULL) AS active_until,
    placed.stay_end,
    placed.visit_id,
    placed.diagnosis_rank,
    placed.ndc,
    placed.drug_type,
    placed.origin,
    CASE
        WHEN patients.subject_id IS NULL THEN 'unknown patient'
        WHEN placed.token IS NULL THEN 'no code'
        WHEN placed.earliest IS NULL AND placed.at_visit_end THEN 'its admission is unknown or dropped'
        WHEN placed.earliest IS NULL THEN 'no date'
    END AS dropped,
    concat_ws(
        '; ',
        nullif(placed.repair, ''),
        if(placed.of_unknown_visit, 'names an unknown visit: kept at its own date', NULL),
        if(placed.before_its_visit, 'dated before its visit: moved to the start of the visit', NULL),
        CASE
            WHEN placed.kind = 'rx' AND placed.recorded_end IS NULL THEN 'no end: active for one day'
            WHEN placed.recorded_end < placed.earliest THEN 'ends before it starts: active for one day'
        END
    ) AS repaired
FROM placed
LEFT JOIN patients ON placed.subject_id = patients.subject_id
