-- One row a series and day, from which the dates that an extract covers are found.
--   opens, closes   Observation periods that begin, and that end, on that day.
--   visit_starts    Visits, whether or not their patients are under observation.
--   death           Patients who died. A period that is made from the records may end before the death.
--   any, codes, dx, px, rx, stay, unplanned_stay
--                   Patients under observation who have such a record on that day.
WITH records AS (
    SELECT subject_id, known_on AS day, kind FROM events
    UNION
    SELECT subject_id, start_date AS day, 'visit' AS kind FROM visits
    UNION
    SELECT subject_id, start_date AS day, unnest(if(unplanned, ['stay', 'unplanned_stay'], ['stay'])) AS kind FROM stays
),

observed AS (
    SELECT records.*
    FROM records
    INNER JOIN observation_periods AS periods
        ON records.subject_id = periods.subject_id AND records.day BETWEEN periods.start_date AND periods.end_date
),

patient_days AS (
    SELECT day, bool_or(kind IN ('dx', 'px', 'rx')) AS coded FROM observed
    GROUP BY subject_id, day
),

listed AS (
    SELECT kind AS series, day FROM observed
    WHERE kind <> 'visit'
    UNION ALL
    SELECT 'any' AS series, day FROM patient_days
    UNION ALL
    SELECT 'codes' AS series, day FROM patient_days
    WHERE coded
    UNION ALL
    SELECT 'death' AS series, death_date FROM patients
    WHERE death_date IS NOT NULL
    UNION ALL
    SELECT 'visit_starts' AS series, start_date FROM visits
    UNION ALL
    SELECT 'opens' AS series, start_date FROM observation_periods
    UNION ALL
    SELECT 'closes' AS series, end_date FROM observation_periods
)

SELECT
    series,
    day,
    count(*) AS amount
FROM listed
GROUP BY series, day
