-- One row a stay: its start.
SELECT
    subject_id,
    start_time
FROM stays
