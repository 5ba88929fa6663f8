-- One row a record of a death: a row of death, or a visit that ended in one (4216643).
-- CDM 6.0's date in the person table is read with that table.
WITH recorded AS (
    SELECT 'death' AS origin, person_id, death_date, death_datetime, FALSE AS by_discharge FROM raw_death
    UNION ALL
    SELECT 'discharges by death' AS origin, person_id, visit_end_date, NULL AS death_datetime, TRUE AS by_discharge
    FROM raw_visit_occurrence
    WHERE 4216643 IN (discharge_to_concept_id, discharged_to_concept_id)
)

SELECT
    origin,
    person_id AS subject_id,
    death_date,
    unless_midnight(death_datetime) AS time_of_day,
    by_discharge,
    CASE
        WHEN
            person_id IS NULL OR person_id NOT IN (
                SELECT person_id FROM raw_person
                WHERE person_id IS NOT NULL
            )
            THEN 'unknown patient'
    END AS dropped,
    NULL::VARCHAR AS repaired
FROM recorded
