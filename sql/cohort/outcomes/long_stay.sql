-- One row a stay that ends more than 168 hours after its start: the moment at which it has lasted that long.
SELECT
    subject_id,
    start_time + to_hours($long_stay_hours) AS outcome_time
FROM stays
WHERE end_time > outcome_time
