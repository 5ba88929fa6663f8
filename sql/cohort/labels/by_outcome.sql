-- One row a sample. Its label is true if the outcome falls in (index + hold-off, index + hold-off + horizon].
-- An outcome in the hold-off changes nothing. A task without a horizon counts every later outcome up to the data end.
-- `unknown` says why the label cannot be relied on, if it cannot.
WITH horizons AS (
    SELECT
        sample_id,
        subject_id,
        index_date,
        index_date + $hold_off_days + 1 AS first_day,
        coalesce(index_date + $hold_off_days + $horizon_days::INTEGER, $data_end::DATE) AS last_day
    FROM eligibility
    WHERE ineligible IS NULL
),

gaps AS (
    SELECT gap[1]::DATE AS first_day, gap[2]::DATE AS last_day FROM (SELECT unnest($gaps::VARCHAR[][]) AS gap)
),

first_outcomes AS (
    SELECT subject_id, min(outcome_date) AS outcome_date FROM outcomes
    WHERE $prior_outcome::VARCHAR IS NOT NULL
    GROUP BY subject_id
),

labelled AS (
    SELECT
        horizons.*,
        if(outcomes.outcome_date <= horizons.last_day, outcomes.outcome_date, NULL) AS first_outcome
    FROM horizons
    ASOF LEFT JOIN outcomes ON horizons.subject_id = outcomes.subject_id AND horizons.first_day <= outcomes.outcome_date
)

SELECT
    labelled.sample_id,
    labelled.first_outcome,
    labelled.first_outcome IS NOT NULL AS label,
    if($prior_outcome::VARCHAR IS NULL, NULL, coalesce(first_outcomes.outcome_date <= labelled.index_date, FALSE))
        AS prior_outcome,
    CASE
        WHEN
            EXISTS (
                SELECT 1 FROM gaps
                WHERE gaps.first_day <= labelled.last_day AND gaps.last_day >= labelled.first_day
            )
            THEN 'the horizon reaches a gap in the records of the outcome'
        WHEN
            $outcome IN ('stay', 'unplanned_stay') AND labelled.first_outcome IS NULL AND EXISTS (
                SELECT 1 FROM possible_stays
                WHERE
                    possible_stays.subject_id = labelled.subject_id
                    AND possible_stays.start_date BETWEEN labelled.first_day AND labelled.last_day
            )
            THEN 'a visit of unknown kind may be the outcome'
    END AS unknown
FROM labelled
LEFT JOIN first_outcomes ON labelled.subject_id = first_outcomes.subject_id
