-- One row a patient: the first day on which one of task.index_codes is known.
SELECT
    events.subject_id,
    day_end(min(events.known_on)) AS index_time,
    NULL::VARCHAR AS unfit
FROM events
WHERE
    events.token IN (
        SELECT matches.token FROM matches
        WHERE list_contains($index_codes::VARCHAR[], matches.pattern)
    )
GROUP BY events.subject_id
