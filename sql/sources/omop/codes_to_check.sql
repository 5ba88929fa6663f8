-- One row an ICD code in the concept table, where source concepts get their codes from.
SELECT DISTINCT
    'concept' AS origin,
    vocabulary_id AS vocabulary,
    concept_code AS written,
    replace(concept_code, '.', '') AS code
FROM raw_concept
WHERE vocabulary_id IN ('ICD9CM', 'ICD9Proc')
