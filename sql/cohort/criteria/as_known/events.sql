-- One row a sample and a code that is known. The end of a drug or of its stay is empty until that day is over.
SELECT
    events.* REPLACE (
        if(is_known(day_end(events.active_until), TRUE, known_until, hide_discharge), events.active_until, NULL)
            AS active_until,
        if(
            events.kind <> 'rx' OR is_known(day_end(events.stay_end), TRUE, known_until, hide_discharge),
            events.stay_end, NULL
        ) AS stay_end
    ),
    samples.round
FROM known_samples AS samples
INNER JOIN events
    ON
        samples.subject_id = events.subject_id
        AND is_known(events.known_at, is_discharge_code(events.kind, events.stay_end), known_until, hide_discharge)
