-- The contexts that may be learned from: those of training patients, and in a split by time only before the cut.
SELECT
    contexts.subject_id,
    contexts.day,
    contexts.codes
FROM contexts
INNER JOIN splits ON contexts.subject_id = splits.subject_id
WHERE splits.split = 'train' AND coalesce(contexts.known_on <= splits.learn_until, TRUE)
