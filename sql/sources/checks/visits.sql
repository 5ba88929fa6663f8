-- One row: a patient's visit ids, and those of them that are listed with more than one start.
SELECT
    count(*) AS visits,
    count(*) FILTER (WHERE first_start < last_start) AS conflicting
FROM (
    SELECT min(start_date) AS first_start, max(start_date) AS last_start FROM recorded_visits
    WHERE visit_id IS NOT NULL
    GROUP BY subject_id, visit_id
)
