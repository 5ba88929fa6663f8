-- One row a source concept and the standard concept that it maps to.
SELECT
    concept_id_1 AS source_id,
    concept_id_2 AS standard_id
FROM raw_concept_relationship
WHERE relationship_id = 'Maps to' AND invalid_reason IS NULL
