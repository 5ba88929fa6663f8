-- One row: the entries of task.outcome_codes that match no code, which may be misspelled, and those of them that are of
-- a kind of which the extract has no code at all.
SELECT
    list(wanted.entry ORDER BY wanted.entry) AS entries,
    list(wanted.entry ORDER BY wanted.entry) FILTER (WHERE wanted.entry[:2] NOT IN (SELECT events.kind FROM events))
        AS unrecorded
FROM (SELECT unnest($outcome_codes) AS entry) AS wanted
WHERE wanted.entry NOT IN (SELECT outcomes.entry FROM outcomes)
