-- One row a sample: an eligible index date whose label is known.
-- A sample whose horizon ends after the data end is left out, whatever its outcome. Patients who die or leave before
-- the horizon ends stay in, and are marked. So are those who have no observation period, where others do.
WITH judged AS (
    SELECT
        eligibility.*,
        labels.label,
        labels.first_outcome,
        labels.prior_outcome,
        splits.split,
        splits.fold,
        horizons.last_day AS horizon_end,
        CASE
            WHEN eligibility.ineligible IS NOT NULL THEN eligibility.ineligible
            WHEN
                eligibility.stay_end_unknown
                AND ($indexed_in_stay OR $hide_discharge OR NOT is_whole_day(eligibility.index_time))
                THEN 'the index stay has no usable end'
            WHEN eligibility.index_date < $data_start::DATE THEN 'before the data start'
            WHEN labels.prior_outcome AND $prior_outcome::VARCHAR = 'exclude' THEN 'has had the outcome already'
            WHEN coalesce(horizon_end, eligibility.index_date) > $data_end::DATE
                THEN 'the horizon ends after the data end'
            WHEN labels.unknown IS NOT NULL THEN labels.unknown
            WHEN NOT list_contains($sampled_splits, splits.split) THEN 'not a test patient of the model'
            WHEN splits.split <> 'test' AND horizon_end > splits.learn_until
                THEN 'not a test patient, and the horizon reaches the cut'
            WHEN splits.split = 'test' AND eligibility.index_date < splits.test_from
                THEN 'a test patient, before the cut'
            WHEN
                eligibility.sample_id IN (
                    SELECT sample_id FROM window_sizes
                    WHERE codes > $most_codes::BIGINT
                )
                THEN 'a window holds too many codes'
        END AS left_out
    FROM eligibility
    LEFT JOIN horizons ON eligibility.sample_id = horizons.sample_id
    LEFT JOIN labels ON eligibility.sample_id = labels.sample_id
    LEFT JOIN splits ON eligibility.subject_id = splits.subject_id
)

SELECT
    judged.subject_id,
    judged.index_date,
    judged.index_time,
    judged.sample_id,
    judged.label,
    judged.split,
    judged.fold,
    judged.age,
    judged.sex,
    judged.prior_stay,
    if($prior_outcome::VARCHAR = 'keep', judged.prior_outcome, NULL) AS prior_outcome,
    judged.first_outcome AS outcome_date,
    coalesce(
        NOT $outcome_in_stay AND least(patients.death_date, periods.end_date)
        < coalesce(judged.horizon_end, $data_end::DATE),
        FALSE
    )
    OR (periods.subject_id IS NULL AND $data_start::DATE IS NOT NULL AND NOT $outcome_in_stay) AS follow_up_ends_early,
    judged.covariates,
    'cohort' AS origin,
    CASE
        WHEN judged.left_out IS NOT NULL THEN judged.left_out
        WHEN
            row_number() OVER (PARTITION BY judged.subject_id, judged.left_out ORDER BY judged.sample_id)
            > $max_samples_per_patient::INTEGER
            THEN 'past the cap on samples a patient'
    END AS dropped,
    NULL::VARCHAR AS repaired
FROM judged
LEFT JOIN patients ON judged.subject_id = patients.subject_id
ASOF LEFT JOIN observation_periods AS periods
    ON judged.subject_id = periods.subject_id AND judged.index_date >= periods.start_date
