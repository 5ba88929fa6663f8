-- One row: the entries of task.outcome_codes that match no code, which may be misspelled.
SELECT list(wanted.entry ORDER BY wanted.entry) AS entries
FROM (SELECT unnest($outcome_codes) AS entry) AS wanted
WHERE wanted.entry NOT IN (SELECT outcomes.entry FROM outcomes)
