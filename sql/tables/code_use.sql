-- One row a bucket's token: how often it is recorded, for how many patients, and for how many training patients.
-- `packages` says how often a drug was given under each NDC. Only training patients have a say in that, since classes
-- become features.
WITH held AS (
    SELECT token, subject_id, count(*) AS row_count FROM events
    GROUP BY token, subject_id
),

counted AS (
    SELECT
        held.token,
        sum(held.row_count)::BIGINT AS row_count,
        count(*) AS patients,
        count(*) FILTER (WHERE splits.split = 'train') AS training_patients
    FROM held
    INNER JOIN splits ON held.subject_id = splits.subject_id
    GROUP BY held.token
),

voted AS (
    SELECT events.token, events.ndc, count(*) AS votes
    FROM events
    INNER JOIN splits ON events.subject_id = splits.subject_id
    WHERE events.ndc IS NOT NULL AND splits.split = 'train' AND coalesce(events.known_on <= splits.learn_until, TRUE)
    GROUP BY events.token, events.ndc
),

packed AS (
    SELECT token, list_sort(list({ 'ndc': ndc, 'votes': votes })) AS packages FROM voted
    GROUP BY token
)

SELECT
    counted.*,
    packed.packages
FROM counted
LEFT JOIN packed ON counted.token = packed.token
