-- One row a patient to score: eligible on their index date as in training, and alive on the scoring date.
-- A patient is in hospital if their latest stay runs past the scoring date, or has no end and is under 90 days old.
WITH latest_stays AS (
    SELECT * FROM stays
    WHERE coalesce(start_date <= $as_of::DATE, TRUE)
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY start_date DESC) = 1
)

SELECT
    eligibility.* EXCLUDE (ineligible),
    coalesce(
        latest_stays.end_date > $as_of::DATE
        OR (NOT latest_stays.end_usable AND coalesce($as_of::DATE - latest_stays.start_date < 90, TRUE)),
        FALSE
    ) AS in_hospital,
    patients.death_date IS NOT NULL AND $as_of::DATE IS NULL AS died_since,
    eligibility.index_date - periods.start_date + 1 AS days_observed
FROM eligibility
INNER JOIN patients ON eligibility.subject_id = patients.subject_id
LEFT JOIN latest_stays ON eligibility.subject_id = latest_stays.subject_id
LEFT JOIN observation_periods AS periods
    ON
        eligibility.subject_id = periods.subject_id
        AND eligibility.index_date BETWEEN periods.start_date AND periods.end_date
WHERE eligibility.ineligible IS NULL AND coalesce(patients.death_date > $as_of::DATE, TRUE)
