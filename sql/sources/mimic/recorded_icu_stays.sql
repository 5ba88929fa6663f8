-- One row a row of icustays.
SELECT
    subject_id,
    moment(intime, intime__time) AS start_time
FROM raw_icustays
