-- One row a sample and a criterion on codes or admission types that it meets.
-- `at_least` counts the days on which a code is known. `within: 30` is the 30 days that end at the index time.
WITH wanted AS (
    SELECT DISTINCT criteria.position, criteria.within_days, criteria.within_stay, criteria.at_least, matches.token
    FROM criteria
    INNER JOIN matches ON list_contains(criteria.codes, matches.pattern)
),

recorded AS (
    SELECT DISTINCT
        wanted.* EXCLUDE (token),
        events.subject_id,
        events.known_on,
        events.known_at,
        is_discharge_code(events.kind, events.stay_end) AS with_discharge
    FROM events
    INNER JOIN wanted ON events.token = wanted.token
)

SELECT asked.sample_id, asked.position
FROM asked
INNER JOIN recorded ON asked.subject_id = recorded.subject_id AND asked.position = recorded.position
WHERE
    is_known(recorded.known_at, recorded.with_discharge, asked.known_until, asked.hide_discharge)
    AND coalesce(recorded.known_at > asked.index_time - to_days(recorded.within_days), TRUE)
    AND (NOT recorded.within_stay OR recorded.known_on >= asked.stay_start_time::DATE)
GROUP BY asked.sample_id, asked.position, recorded.at_least
HAVING count(DISTINCT recorded.known_on) >= recorded.at_least
UNION
SELECT asked.sample_id, asked.position
FROM asked
INNER JOIN criteria ON asked.position = criteria.position AND length(criteria.admission_types) > 0
INNER JOIN visits ON asked.subject_id = visits.subject_id
WHERE
    visits.inpatient AND visits.start_time BETWEEN asked.stay_start_time AND asked.known_until
    AND list_contains(criteria.admission_types, admission_type_of(visits.admission_type, visits.visit_concept_id))
