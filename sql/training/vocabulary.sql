-- One row a token that enough training patients have, commonest first. `token_use` has a row for each bucket.
WITH totals AS (
    SELECT
        token,
        sum(patients)::BIGINT AS patients,
        sum(contexts)::BIGINT AS contexts
    FROM token_use
    GROUP BY token
)

SELECT
    totals.token,
    glossary.name,
    glossary.group_token,
    glossary.group_name,
    glossary.group_source,
    totals.patients,
    totals.contexts
FROM totals
INNER JOIN glossary ON totals.token = glossary.token
WHERE totals.patients >= $minimum_patients
ORDER BY totals.patients DESC, totals.token ASC
