-- One row a patient, day and entry of task.outcome_codes that a code known on that day matches.
WITH matches AS (
    SELECT
        recorded.token,
        wanted.entry
    FROM (SELECT DISTINCT token FROM events) AS recorded
    INNER JOIN (SELECT unnest($outcome_codes::VARCHAR[]) AS entry) AS wanted ON fits(recorded.token, wanted.entry)
)

SELECT DISTINCT
    events.subject_id,
    events.known_on AS outcome_date,
    matches.entry
FROM events
INNER JOIN matches ON events.token = matches.token
