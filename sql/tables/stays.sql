-- One row a stay: inpatient visits that overlap or share a day, as one.
-- A stay that holds a visit with an unusable end is still an outcome, but its last day is no index date.
-- So with a visit that is still open, unless a later one ends the stay, as a final claim follows interim ones.
-- A stay is unplanned if it holds an emergency visit, or starts within $emergency_lead_days days after one.
WITH marked AS (
    SELECT
        *,
        coalesce(start_date > max(end_date) OVER earlier, TRUE) AS opens_stay
    FROM visits
    WHERE inpatient
    WINDOW earlier AS (
        PARTITION BY subject_id ORDER BY start_date, end_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),

numbered AS (
    SELECT
        *,
        count(*) FILTER (WHERE opens_stay) OVER (PARTITION BY subject_id ORDER BY start_date) AS stay_number
    FROM marked
),

merged AS (
    SELECT
        subject_id,
        min(start_date) AS start_date,
        max(end_date) AS end_date,
        min(start_time) AS start_time,
        max(end_time) AS end_time,
        bool_and(end_usable OR still_open) AND coalesce(max(end_date) FILTER (WHERE end_usable) = max(end_date), FALSE)
            AS end_usable,
        count(*)::INTEGER AS visit_count
    FROM numbered
    GROUP BY subject_id, stay_number
)

SELECT
    merged.*,
    EXISTS(
        SELECT 1 FROM visits
        WHERE
            visits.emergency
            AND visits.subject_id = merged.subject_id
            AND visits.start_date <= merged.end_date
            AND visits.end_date >= merged.start_date - $emergency_lead_days
    ) AS unplanned
FROM merged
