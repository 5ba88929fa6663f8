-- One row a sample. Its label is true if the outcome falls in (index + hold-off, index + hold-off + horizon].
-- An outcome in the hold-off changes nothing. A task without a horizon counts every later outcome up to the data end.
-- `unknown` says why the label cannot be relied on, if it cannot.
WITH gaps AS (
    SELECT gap[1]::DATE AS first_day, gap[2]::DATE AS last_day FROM (SELECT unnest($gaps::VARCHAR[][]) AS gap)
),

first_outcomes AS (
    SELECT subject_id, min(outcome_time) AS outcome_time FROM outcomes
    WHERE $prior_outcome::VARCHAR IS NOT NULL
    GROUP BY subject_id
),

labelled AS (
    SELECT
        horizons.* EXCLUDE (last_day),
        coalesce(horizons.last_day, $data_end::DATE) AS until_day,
        if(outcomes.outcome_time::DATE <= until_day, outcomes.outcome_time::DATE, NULL) AS first_outcome
    FROM horizons
    ASOF LEFT JOIN outcomes ON horizons.subject_id = outcomes.subject_id AND horizons.opens < outcomes.outcome_time
)

SELECT
    labelled.sample_id,
    labelled.first_outcome,
    labelled.first_outcome IS NOT NULL AS label,
    if($prior_outcome::VARCHAR IS NULL, NULL, coalesce(first_outcomes.outcome_time <= labelled.index_time, FALSE))
        AS prior_outcome,
    CASE
        WHEN
            EXISTS (
                SELECT 1 FROM gaps
                WHERE gaps.first_day <= labelled.until_day AND gaps.last_day >= labelled.first_day
            )
            THEN 'the horizon reaches a gap in the records of the outcome'
        WHEN
            $outcome IN ('stay', 'unplanned_stay') AND labelled.first_outcome IS NULL AND EXISTS (
                SELECT 1 FROM possible_stays
                WHERE
                    possible_stays.subject_id = labelled.subject_id
                    AND possible_stays.start_date BETWEEN labelled.first_day AND labelled.until_day
            )
            THEN 'a visit of unknown kind may be the outcome'
    END AS unknown
FROM labelled
LEFT JOIN first_outcomes ON labelled.subject_id = first_outcomes.subject_id
