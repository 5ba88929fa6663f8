-- One row a drug name and NDC: how often training patients were given that name under that NDC.
SELECT
    token,
    package['ndc'] AS ndc,
    sum(package['votes'])::BIGINT AS votes
FROM (SELECT token, unnest(packages) AS package FROM code_use)
GROUP BY ALL
