-- One row a sample. Its label is true if the outcome falls in (index + hold-off, index + hold-off + horizon].
-- An outcome in the hold-off changes nothing. A task without a horizon counts every later outcome.
SELECT
    eligibility.sample_id,
    if(
        outcomes.outcome_date > eligibility.index_date + $hold_off_days + $horizon_days::INTEGER,
        NULL,
        outcomes.outcome_date
    ) AS first_outcome,
    first_outcome IS NOT NULL AS label
FROM eligibility
ASOF LEFT JOIN outcomes
    ON eligibility.subject_id = outcomes.subject_id AND eligibility.index_date + $hold_off_days < outcomes.outcome_date
WHERE eligibility.ineligible IS NULL
