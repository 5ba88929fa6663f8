-- One row an unplanned stay: the day on which it starts.
SELECT
    subject_id,
    start_date AS outcome_date
FROM stays
WHERE unplanned
