-- One row: patients, those listed twice with different details, those with an age that cannot be, and whether the
-- extract is marked as synthetic. Ages are compared by year, since a birth is often known to the year alone.
WITH seen AS (
    SELECT
        subject_id,
        min(start_date) AS first_visit,
        max(start_date) AS last_visit
    FROM recorded_visits
    GROUP BY subject_id
),

listed AS (
    SELECT
        subject_id,
        count(distinct(birth_date, sex, listed_death, year_group, source_key)) AS versions,
        min(birth_date) AS birth_date,
        bool_or(synthetic) AS synthetic
    FROM recorded_patients
    WHERE subject_id IS NOT NULL
    GROUP BY subject_id
)

SELECT
    count(*) AS patients,
    count(*) FILTER (WHERE listed.versions > 1) AS conflicting,
    count(*) FILTER (
        WHERE year(seen.first_visit) < year(listed.birth_date)
        OR year(seen.last_visit) > year(listed.birth_date) + 120
    ) AS impossible,
    coalesce(bool_or(listed.synthetic), FALSE) AS synthetic
FROM listed
LEFT JOIN seen ON listed.subject_id = seen.subject_id
