-- One row a listed patient, highest risk first.
SELECT
    row_number() OVER (ORDER BY scores.risk DESC, scores.subject_id ASC, samples.index_time ASC) AS rank,
    scores.sample_id,
    scores.subject_id,
    patients.source_id,
    patients.source_key,
    scores.risk,
    scores.risk >= $threshold::FLOAT AS flagged,
    samples.index_date,
    samples.index_time,
    risk_days.risk_from,
    risk_days.risk_until,
    samples.in_hospital,
    samples.days_observed,
    samples.age,
    samples.sex
FROM scores
INNER JOIN samples ON scores.sample_id = samples.sample_id
INNER JOIN risk_days ON scores.sample_id = risk_days.sample_id
INNER JOIN patients ON scores.subject_id = patients.subject_id
QUALIFY coalesce(rank <= $top::BIGINT, TRUE)
