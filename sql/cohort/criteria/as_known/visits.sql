-- One row a sample and a visit that has begun. Its end is empty until it is known.
WITH begun AS (
    SELECT
        visits.*,
        samples.round,
        is_known(visits.end_time, visits.inpatient, samples.known_until, samples.hide_discharge) AS ended
    FROM known_samples AS samples
    INNER JOIN visits ON samples.subject_id = visits.subject_id AND samples.known_until >= visits.start_time
)

SELECT
    subject_id,
    start_date,
    if(ended, end_date, NULL) AS end_date,
    start_time,
    if(ended, end_time, NULL) AS end_time,
    visit_id,
    inpatient,
    emergency,
    admission_type,
    visit_concept_id,
    round
FROM begun
