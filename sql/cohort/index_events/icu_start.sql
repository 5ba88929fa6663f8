-- One row a stay in intensive care: its start.
SELECT DISTINCT
    subject_id,
    start_time
FROM recorded_icu_stays
WHERE start_time IS NOT NULL
