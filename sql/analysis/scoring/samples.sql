-- One row a patient, with the first reason, if any, why they are not on the risk list. It holds those who can be acted
-- on: alive as far as the extract knows, even after the scoring date, and eligible on their index date as in training.
-- A patient is in hospital if their latest stay runs past the scoring date,
-- or is under 90 days old with no discharge. A risk within a stay is of use only while that stay lasts.
-- So is any risk only until its outcome has come.
WITH latest_stays AS (
    SELECT * FROM stays
    WHERE coalesce(start_date <= $as_of::DATE, TRUE)
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY start_date DESC) = 1
)

SELECT
    eligibility.* EXCLUDE (ineligible),
    NULL::BOOLEAN AS label,
    NULL::VARCHAR AS split,
    coalesce(
        latest_stays.end_date > $as_of::DATE OR may_go_on(latest_stays.end_date, latest_stays.end_usable, $as_of::DATE),
        FALSE
    ) AS in_hospital,
    eligibility.index_date - greatest(periods.start_date, if(periods.start_date IS NULL, NULL, $data_start::DATE)) + 1
        AS days_observed,
    'risk list' AS origin,
    CASE
        WHEN patients.death_date IS NOT NULL THEN 'died'
        WHEN eligibility.ineligible IS NOT NULL THEN eligibility.ineligible
        WHEN
            EXISTS (
                SELECT 1 FROM outcomes
                WHERE
                    outcomes.subject_id = eligibility.subject_id
                    AND coalesce(outcomes.outcome_time <= day_end($as_of::DATE), TRUE)
                    AND (
                        $prior_outcome::VARCHAR = 'exclude'
                        OR outcomes.outcome_time > eligibility.index_time + to_days($hold_off_days)
                    )
            )
            THEN 'has had the outcome already'
        WHEN $chosen OR NOT $outcome_in_stay OR $as_of::DATE IS NULL THEN NULL
        WHEN NOT in_hospital OR eligibility.index_time < latest_stays.start_time THEN 'the index stay is over'
        WHEN
            $outcome::VARCHAR = 'long_stay'
            AND latest_stays.start_time + to_hours($long_stay_hours) < day_end($as_of::DATE)
            THEN 'has had the outcome already'
    END AS dropped,
    NULL::VARCHAR AS repaired
FROM eligibility
LEFT JOIN patients ON eligibility.subject_id = patients.subject_id
LEFT JOIN latest_stays ON eligibility.subject_id = latest_stays.subject_id
ASOF LEFT JOIN observation_periods AS periods
    ON eligibility.subject_id = periods.subject_id AND eligibility.index_date >= periods.start_date
