-- One row a token that is recorded: how often, for how many patients, and for how many training patients.
SELECT
    token,
    token[:2] AS kind,
    token[4:] AS concept_key,
    sum(row_count)::BIGINT AS row_count,
    sum(patients)::BIGINT AS patients,
    sum(training_patients)::BIGINT AS training_patients
FROM code_use
GROUP BY token
