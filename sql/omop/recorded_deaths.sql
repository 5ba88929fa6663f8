-- One row a row of death.
SELECT
    'death' AS origin,
    person_id AS subject_id,
    death_date,
    CASE
        WHEN
            person_id IS NULL OR person_id NOT IN (
                SELECT person_id FROM raw_person
                WHERE person_id IS NOT NULL
            )
            THEN 'unknown patient'
        WHEN death_date IS NULL THEN 'no date'
    END AS dropped,
    NULL::VARCHAR AS repaired
FROM raw_death
