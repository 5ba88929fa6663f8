-- One row a patient and day on which a drug is active, among the days of stays and the days on which a drug starts.
-- `diagnoses` are the top-level categories of that stay, or outside a stay of that day. They describe the day in
-- hindsight, as it is known on `known_on`, and never feed a risk model.
WITH drugs AS (
    SELECT
        subject_id,
        token,
        known_on,
        active_until
    FROM tokens
    WHERE kind = 'rx'
),

-- Days are numbered in order, so a drug covers a range of numbers however many years it runs.
days AS (
    SELECT
        subject_id,
        day,
        max(known_on) AS known_on,
        bool_or(in_stay) AS in_stay,
        row_number() OVER (ORDER BY subject_id, day) AS day_number
    FROM (
        SELECT
            subject_id,
            start_date + unnest(range(end_date - start_date + 1))::INTEGER AS day,
            end_date AS known_on,
            TRUE AS in_stay
        FROM stays
        UNION ALL
        SELECT DISTINCT
            subject_id,
            known_on AS day,
            known_on,
            FALSE AS in_stay
        FROM drugs
    )
    GROUP BY subject_id, day
),

-- Many drugs end on the same day, so each end is looked up once.
ends AS (
    SELECT
        ending.subject_id,
        ending.active_until,
        days.day_number
    FROM (SELECT DISTINCT subject_id, active_until FROM drugs) AS ending
    ASOF INNER JOIN days ON ending.subject_id = days.subject_id AND ending.active_until >= days.day
),

active AS (
    SELECT DISTINCT
        drugs.token,
        unnest(range(days.day_number, ends.day_number + 1))::INTEGER AS day_number
    FROM drugs
    INNER JOIN days ON drugs.subject_id = days.subject_id AND drugs.known_on = days.day
    INNER JOIN ends ON drugs.subject_id = ends.subject_id AND drugs.active_until = ends.active_until
),

drugs_by_day AS (
    SELECT
        day_number,
        list_sort(list(token)) AS drugs
    FROM active
    GROUP BY day_number
),

diagnoses_by_day AS (
    SELECT
        events.subject_id,
        events.known_on,
        list_sort(list(DISTINCT coalesce(rollups.stands_as, category(events.token))::known_token)) AS diagnoses,
        list_sort(list(DISTINCT events.token::known_token)) AS diagnosis_codes
    FROM events
    LEFT JOIN rollups ON events.token = rollups.token
    WHERE events.kind = 'dx'
    GROUP BY events.subject_id, events.known_on
)

SELECT
    days.subject_id,
    days.day,
    drugs_by_day.drugs,
    coalesce(diagnoses_by_day.diagnoses, []) AS diagnoses,
    coalesce(diagnoses_by_day.diagnosis_codes, []) AS diagnosis_codes,
    days.known_on,
    days.in_stay
FROM days
INNER JOIN drugs_by_day ON days.day_number = drugs_by_day.day_number
LEFT JOIN
    diagnoses_by_day
    ON days.subject_id = diagnoses_by_day.subject_id AND days.known_on = diagnoses_by_day.known_on
