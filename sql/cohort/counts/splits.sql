-- Patients by split. 'none' are those whom the settings cannot place.
SELECT
    coalesce(split, 'none') AS label,
    count(*) AS row_count,
    count(*) AS patients
FROM written
GROUP BY label
