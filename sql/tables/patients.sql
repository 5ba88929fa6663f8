-- One row a patient. The death date is the earliest on record, or failing that the end of a visit that ended in death.
-- A date in the year 9999 stands for none.
-- A patient who died on an unknown day is dropped, since they would count as alive in every label and risk list.
-- So is one whose rows disagree, since they may be two people. source_id is the id as written, where ids are text.
-- A patient's dates lie between least_shift_years and most_shift_years after the real ones, where that is known.
WITH deaths AS (
    SELECT
        subject_id,
        min(death_date) FILTER (WHERE NOT by_discharge) AS dated,
        min(death_date + time_of_day) AS timed,
        max(death_date) FILTER (WHERE by_discharge) AS discharged
    FROM recorded_deaths
    WHERE coalesce(year(death_date) < 9999, TRUE)
    GROUP BY subject_id
),

disagreeing AS (
    SELECT subject_id FROM recorded_patients
    GROUP BY subject_id
    HAVING count(distinct(birth_date, sex, listed_death, year_group, source_key)) > 1
)

SELECT
    recorded.subject_id,
    recorded.birth_date,
    coalesce(
        least(if(year(recorded.listed_death) < 9999, recorded.listed_death, NULL), deaths.dated), deaths.discharged
    ) AS death_date,
    if(deaths.timed::DATE = death_date, deaths.timed, day_end(death_date)) AS death_time,
    if(recorded.sex IN ('F', 'M'), recorded.sex, 'U') AS sex,
    recorded.race,
    recorded.year_group,
    recorded.least_shift_years,
    recorded.most_shift_years,
    recorded.source_key,
    recorded.source_id,
    recorded.origin,
    CASE
        WHEN recorded.subject_id IS NULL THEN 'no patient id'
        WHEN disagreeing.subject_id IS NOT NULL THEN 'listed with different details'
        WHEN recorded.birth_date IS NULL THEN 'no birth'
        WHEN death_date IS NULL AND (recorded.death_unreadable OR deaths.subject_id IS NOT NULL)
            THEN 'died on an unknown day'
        WHEN row_number() OVER (PARTITION BY recorded.subject_id ORDER BY recorded.race) > 1 THEN 'listed twice'
    END AS dropped,
    concat_ws('; ', recorded.repair, if(recorded.sex IN ('F', 'M'), NULL, 'no sex on record: unknown')) AS repaired
FROM recorded_patients AS recorded
LEFT JOIN deaths ON recorded.subject_id = deaths.subject_id
LEFT JOIN disagreeing ON recorded.subject_id = disagreeing.subject_id
