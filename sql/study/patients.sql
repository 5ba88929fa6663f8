-- One row a patient. The death date is the earliest on record.
-- A patient's dates lie between least_shift_years and most_shift_years after the real ones, where that is known.
WITH deaths AS (
    SELECT
        subject_id,
        min(death_date) AS death_date
    FROM recorded_deaths
    GROUP BY subject_id
)

SELECT
    recorded.subject_id,
    recorded.birth_date,
    least(recorded.listed_death, deaths.death_date) AS death_date,
    if(recorded.sex IN ('F', 'M'), recorded.sex, 'U') AS sex,
    recorded.race,
    recorded.year_group,
    recorded.least_shift_years,
    recorded.most_shift_years,
    recorded.source_key,
    recorded.origin,
    CASE
        WHEN recorded.subject_id IS NULL THEN 'no patient id'
        WHEN recorded.birth_date IS NULL THEN 'no birth'
        WHEN row_number() OVER (PARTITION BY recorded.subject_id ORDER BY recorded.race) > 1 THEN 'listed twice'
    END AS dropped,
    concat_ws('; ', recorded.repair, if(recorded.sex IN ('F', 'M'), NULL, 'no sex on record: unknown')) AS repaired
FROM recorded_patients AS recorded
LEFT JOIN deaths ON recorded.subject_id = deaths.subject_id
