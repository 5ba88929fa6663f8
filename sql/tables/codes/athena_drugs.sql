-- One row a drug that an Athena vocabulary knows, by its concept or its commonest NDC: its ingredients, and the
-- third-level ATC classes above it. The vocabulary does not rank them, so all of them together are its class.
WITH own AS (
    SELECT token, concept_id FROM concepts
    WHERE starts_with(token, 'rx/')
    UNION ALL
    SELECT
        packages.token,
        arg_max(ndc.concept_id, (packages.votes, ndc.concept_id)) AS concept_id
    FROM packages
    INNER JOIN raw_concept AS ndc ON packages.ndc = ndc.concept_code AND ndc.vocabulary_id = 'NDC'
    GROUP BY packages.token
),

standard AS (
    SELECT token, concept_id FROM own
    UNION
    SELECT own.token, maps_to.standard_id FROM own
    INNER JOIN maps_to ON own.concept_id = maps_to.source_id
),

above AS (
    SELECT token, concept_id FROM standard
    UNION
    SELECT standard.token, ancestry.ancestor_concept_id FROM standard
    INNER JOIN raw_concept_ancestor AS ancestry ON standard.concept_id = ancestry.descendant_concept_id
)

SELECT
    above.token,
    joined(list(lower(concept.concept_name)) FILTER (WHERE concept.concept_class_id = 'Ingredient')) AS ingredient,
    'rx/ATC/' || joined(list(concept.concept_code) FILTER (WHERE concept.concept_class_id = 'ATC 3rd')) AS group_token,
    joined(list(concept.concept_name) FILTER (WHERE concept.concept_class_id = 'ATC 3rd')) AS group_name
FROM above
INNER JOIN raw_concept AS concept ON above.concept_id = concept.concept_id
GROUP BY above.token
