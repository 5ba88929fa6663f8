-- One row a stay: its start.
SELECT
    subject_id,
    start_time AS outcome_time
FROM stays
