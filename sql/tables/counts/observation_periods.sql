-- Patients with a period, and those whose observation ends with their last visit, as when periods are made from events.
WITH ends AS (
    SELECT
        periods.subject_id,
        max(periods.end_date) = max(last_visits.end_date) AS ends_with_last_visit
    FROM written AS periods
    LEFT JOIN (
        SELECT subject_id, max(end_date) AS end_date FROM visits
        GROUP BY subject_id
    ) AS last_visits
        ON periods.subject_id = last_visits.subject_id
    GROUP BY periods.subject_id
)

SELECT
    if(ends_with_last_visit, 'ends_with_last_visit', 'ends_otherwise') AS label,
    count(*) AS row_count,
    count(*) AS patients
FROM ends
GROUP BY label
