-- One row a sample: the days that its risk covers. That is the task's horizon, which begins after its hold-off.
SELECT
    sample_id,
    (index_time + to_days($hold_off_days) + INTERVAL 1 MICROSECOND)::DATE AS risk_from,
    index_date + $hold_off_days + $horizon_days::INTEGER AS risk_until
FROM samples
