-- Patients with a date of death.
SELECT
    'deaths' AS label,
    count(death_date) AS row_count,
    count(death_date) AS patients
FROM written
