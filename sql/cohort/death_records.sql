-- One row: the deaths up to the data end, and those of them outside hospital: in no stay or emergency visit, and not on
-- the day after one.
SELECT
    count(*) AS deaths,
    count(*) FILTER (
        WHERE NOT EXISTS (
            SELECT 1 FROM visits
            WHERE
                (visits.inpatient OR visits.emergency) AND visits.subject_id = patients.subject_id
                AND patients.death_date BETWEEN visits.start_date AND visits.end_date + 1
        )
    ) AS outside_hospital
FROM patients
WHERE patients.death_date <= coalesce($data_end::DATE, patients.death_date)
