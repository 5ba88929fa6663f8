-- One row a pattern of the task and a recorded token that it selects. A pattern is a token or a group, either with a
-- final * for any ending; the name of a group; or an OMOP token with a final +, for itself and its descendants.
WITH wanted AS (
    SELECT unnest($patterns::VARCHAR[]) AS pattern
),

ancestors AS (
    SELECT pattern, try_cast(regexp_extract(pattern, '^../OMOP/(\d+)\+$', 1) AS BIGINT) AS concept_id FROM wanted
    WHERE concept_id IS NOT NULL
),

descendants AS (
    SELECT pattern, concept_id FROM ancestors
    UNION
    SELECT ancestors.pattern, ancestry.descendant_concept_id
    FROM ancestors
    INNER JOIN raw_concept_ancestor AS ancestry ON ancestors.concept_id = ancestry.ancestor_concept_id
)

SELECT wanted.pattern, spellings.token
FROM wanted
INNER JOIN spellings
    ON
        fits(spellings.spelling, wanted.pattern)
        OR (spellings.is_group AND lower(wanted.pattern) IN (lower(spellings.name), lower(spellings.spelling)))
UNION
SELECT descendants.pattern, codes.token
FROM descendants
INNER JOIN codes ON descendants.pattern[:8] || descendants.concept_id = codes.token
