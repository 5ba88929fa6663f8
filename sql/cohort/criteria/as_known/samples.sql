-- One row a sample that a criterion's own SQL is asked about. It is asked in rounds, with one sample a patient in each.
-- Those that an earlier criterion on codes or admission types leaves out need no asking.
SELECT
    asked.sample_id,
    asked.subject_id,
    asked.index_time::DATE AS index_date,
    asked.index_time,
    completed_years(patients.birth_date, index_date) AS age,
    patients.sex,
    asked.known_until,
    asked.hide_discharge,
    row_number() OVER (PARTITION BY asked.subject_id ORDER BY asked.index_time) AS round
FROM asked
INNER JOIN patients ON asked.subject_id = patients.subject_id
WHERE
    asked.position = $position AND asked.sample_id NOT IN (
        SELECT earlier.sample_id
        FROM asked AS earlier
        INNER JOIN criteria ON earlier.position = criteria.position
        LEFT JOIN met ON earlier.sample_id = met.sample_id AND earlier.position = met.position
        WHERE
            earlier.position < $position AND length(criteria.codes) + length(criteria.admission_types) > 0
            AND criteria.includes = (met.sample_id IS NULL)
    )
