-- One row a token: the training patients and contexts that hold it.
SELECT
    token,
    count(DISTINCT subject_id) AS patients,
    count(*) AS contexts
FROM (SELECT subject_id, unnest(codes) AS token FROM training_contexts)
GROUP BY token
