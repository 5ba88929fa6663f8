-- One row a patient and a time at which one of task.outcome_codes becomes known.
SELECT DISTINCT
    subject_id,
    known_at AS outcome_time,
    is_discharge_code(kind, stay_end) AS with_discharge
FROM events
WHERE
    token IN (
        SELECT matches.token FROM matches
        WHERE list_contains($outcome_codes::VARCHAR[], matches.pattern)
    )
