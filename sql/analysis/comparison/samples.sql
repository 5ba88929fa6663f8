-- One row a sample for the previous model, with its label. Prior stay is judged anew, by that model's own windows.
SELECT
    eligibility.* EXCLUDE (ineligible),
    cohort.label
FROM eligibility
INNER JOIN cohort ON eligibility.sample_id = cohort.sample_id
