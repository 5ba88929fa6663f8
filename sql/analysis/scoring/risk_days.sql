-- One row a sample: the days that its risk covers. That is the task's horizon, which begins after its hold-off.
SELECT
    sample_id,
    index_date + $hold_off_days + 1 AS risk_from,
    index_date + $hold_off_days + $horizon_days::INTEGER AS risk_until
FROM samples
