-- One row a listed patient, highest risk first. The risk covers the task's horizon, which begins after its hold-off.
SELECT
    row_number() OVER (ORDER BY scores.risk DESC, scores.subject_id ASC) AS rank,
    scores.subject_id,
    patients.source_id,
    patients.source_key,
    scores.risk,
    scores.risk >= $threshold::FLOAT AS flagged,
    scores.index_date,
    scores.index_date + $hold_off_days + 1 AS risk_from,
    scores.index_date + $hold_off_days + $horizon_days::INTEGER AS risk_until,
    scores.in_hospital,
    scores.days_observed,
    scores.age,
    scores.sex
FROM scores
INNER JOIN patients ON scores.subject_id = patients.subject_id
QUALIFY coalesce(rank <= $top::BIGINT, TRUE)
