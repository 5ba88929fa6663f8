-- One row a diagnosis or procedure with a CCS category: its own as an ICD code, or as a standard concept the commonest
-- among the ICD codes that map to it.
WITH candidates AS (
    SELECT used.token, ccs.group_token, ccs.group_name, TRUE AS direct
    FROM used
    LEFT JOIN concepts ON used.token = concepts.token
    INNER JOIN ccs ON coalesce(concepts.source_token, used.token) = ccs.token
    UNION ALL
    SELECT DISTINCT ON (concepts.token, ccs.token) concepts.token, ccs.group_token, ccs.group_name, FALSE AS direct
    FROM concepts
    INNER JOIN maps_to ON concepts.concept_id = maps_to.standard_id
    INNER JOIN raw_concept AS icd ON maps_to.source_id = icd.concept_id
    INNER JOIN ccs ON concepts.token[:3] || concept_token(icd.vocabulary_id, icd.concept_code) = ccs.token
)

SELECT
    token,
    group_token,
    group_name
FROM candidates
GROUP BY token, group_token, group_name
QUALIFY row_number() OVER (PARTITION BY token ORDER BY bool_or(direct) DESC, count(*) DESC, group_token ASC) = 1
