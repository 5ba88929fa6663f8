-- One row a sample, with the label that the user's own table gives it.
SELECT DISTINCT
    eligibility.sample_id,
    NULL::DATE AS first_outcome,
    own_samples.label,
    NULL::BOOLEAN AS prior_outcome,
    NULL::VARCHAR AS unknown
FROM eligibility
INNER JOIN raw_own_samples AS own_samples
    ON eligibility.subject_id = own_samples.subject_id AND eligibility.index_time = own_samples.index_time
WHERE eligibility.ineligible IS NULL AND own_samples.label IS NOT NULL
