-- One row a token that is recorded: how often, for how many patients, and for how many training patients.
SELECT
    held.token,
    held.kind,
    held.token[4:] AS concept_key,
    sum(held.row_count)::BIGINT AS row_count,
    count(*) AS patients,
    count(*) FILTER (WHERE splits.split = 'train') AS training_patients
FROM (
    SELECT token, kind, subject_id, count(*) AS row_count FROM events
    GROUP BY token, kind, subject_id
) AS held
INNER JOIN splits ON held.subject_id = splits.subject_id
GROUP BY held.token, held.kind
