-- One row a drug name and NDC: how often training patients were given that name under that NDC.
SELECT
    token,
    ndc,
    sum(votes)::BIGINT AS votes
FROM (SELECT token, unnest(packages, recursive := TRUE) FROM code_use)
GROUP BY token, ndc
