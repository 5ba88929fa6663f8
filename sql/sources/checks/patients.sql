-- One row: patients; those listed twice with different details; those with an age that cannot be; those seen over a
-- year after their death; and whether the extract is marked as synthetic.
-- Ages are compared by year, since a birth is often known to the year alone.
WITH seen AS (
    SELECT
        subject_id,
        min(start_date) AS first_visit,
        max(start_date) AS last_visit
    FROM recorded_visits
    GROUP BY subject_id
),

deaths AS (
    SELECT subject_id, min(death_date) AS death_date FROM recorded_deaths
    GROUP BY subject_id
),

listed AS (
    SELECT
        recorded.subject_id,
        count(distinct(birth_date, sex, listed_death, year_group, source_key)) AS versions,
        min(recorded.birth_date) AS born,
        min(least(recorded.listed_death, deaths.death_date)) AS died,
        bool_or(recorded.synthetic) AS synthetic
    FROM recorded_patients AS recorded
    LEFT JOIN deaths ON recorded.subject_id = deaths.subject_id
    WHERE recorded.subject_id IS NOT NULL
    GROUP BY recorded.subject_id
)

SELECT
    count(*) AS patients,
    count(*) FILTER (WHERE listed.versions > 1) AS conflicting,
    count(*) FILTER (
        WHERE year(least(seen.first_visit, listed.died)) < year(listed.born)
        OR year(seen.last_visit) > year(listed.born) + 120
    ) AS impossible,
    count(*) FILTER (WHERE seen.last_visit - listed.died > 365) AS seen_after_death,
    coalesce(bool_or(listed.synthetic), FALSE) AS synthetic
FROM listed
LEFT JOIN seen ON listed.subject_id = seen.subject_id
