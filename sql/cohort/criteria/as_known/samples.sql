-- One row a sample that a criterion's own SQL is asked about. It is asked in rounds, with one sample a patient in each.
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
WHERE asked.position = $position
