-- One row a drug name and NDC: how often training patients were given that name under that NDC.
-- Other patients have no say, since classes become features.
SELECT
    events.token,
    events.ndc,
    count(*) AS votes
FROM events
INNER JOIN splits ON events.subject_id = splits.subject_id
WHERE events.ndc IS NOT NULL AND splits.split = 'train' AND coalesce(events.known_on <= splits.learn_until, TRUE)
GROUP BY events.token, events.ndc
