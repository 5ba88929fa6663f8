-- One row a token that the vocabulary knows: its concept, by id or by vocabulary and code.
WITH matched AS (
    SELECT used.token, concept.*
    FROM used
    INNER JOIN raw_concept AS concept ON try_cast(used.concept_key[6:] AS BIGINT) = concept.concept_id
    WHERE starts_with(used.concept_key, 'OMOP/')
    UNION ALL
    SELECT used.token, concept.*
    FROM used
    INNER JOIN raw_concept AS concept ON used.concept_key = concept_token(concept.vocabulary_id, concept.concept_code)
)

SELECT
    token,
    concept_id,
    concept_name,
    token[:3] || concept_token(vocabulary_id, concept_code) AS source_token
FROM matched
QUALIFY row_number() OVER (PARTITION BY token ORDER BY concept_id, concept_name, concept_code) = 1
