-- The labels again, where the index lies within a stay whose diagnoses or procedures hold the outcome. Those are dated
-- at its end, which says nothing of when the outcome came, so the horizon cannot judge them.
-- For a prediction from the start of that stay, they make the label true. Otherwise the label is unknown, since the
-- outcome may be older than the index.
WITH coded AS (
    SELECT DISTINCT eligibility.sample_id, eligibility.stay_end
    FROM eligibility
    INNER JOIN outcomes ON eligibility.subject_id = outcomes.subject_id
    WHERE
        outcomes.with_discharge
        AND outcomes.outcome_time > eligibility.index_time AND outcomes.outcome_time::DATE = eligibility.stay_end
)

SELECT
    by_horizon.sample_id,
    coalesce(by_horizon.first_outcome, coded.stay_end) AS first_outcome,
    by_horizon.label OR coded.sample_id IS NOT NULL AS label,
    by_horizon.prior_outcome,
    CASE
        WHEN by_horizon.unknown IS NOT NULL THEN by_horizon.unknown
        WHEN coded.sample_id IS NOT NULL AND NOT ($indexed_in_stay AND $hold_off_days = 0)
            THEN 'the outcome is coded in the index stay, at an unknown time'
    END AS unknown
FROM by_horizon
LEFT JOIN coded ON by_horizon.sample_id = coded.sample_id
