-- One row an eligible sample. An outcome counts after `opens`, and up to the end of `last_day`.
-- That is the last day of the horizon, or for an outcome within the index stay, of that stay.
SELECT
    sample_id,
    subject_id,
    index_time,
    index_time + to_days($hold_off_days) AS opens,
    (opens + INTERVAL 1 MICROSECOND)::DATE AS first_day,
    if($outcome_in_stay, stay_end, index_date + $hold_off_days + $horizon_days::INTEGER) AS last_day
FROM eligibility
WHERE ineligible IS NULL
