-- One row a sample: its patient, whose death is empty unless it is known.
SELECT
    patients.* REPLACE (
        if(patients.death_time <= samples.known_until, patients.death_date, NULL) AS death_date,
        if(patients.death_time <= samples.known_until, patients.death_time, NULL) AS death_time
    ),
    samples.round
FROM known_samples AS samples
INNER JOIN patients ON samples.subject_id = patients.subject_id
