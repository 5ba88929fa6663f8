-- One row a recorded code, under the token that stands for it in contexts and windows.
SELECT
    events.subject_id,
    events.known_on,
    events.known_at,
    events.active_until,
    events.stay_end,
    events.kind,
    coalesce(rollups.stands_as, events.token)::known_token AS token
FROM events
LEFT JOIN rollups ON events.token = rollups.token AND events.kind = 'rx'
