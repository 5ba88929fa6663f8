-- One row a row of person. A missing birth month is July, and a missing day the 1st; so is one that cannot be.
-- The year 0 stands for none.
SELECT
    'person' AS origin,
    person_id AS subject_id,
    if(month_of_birth BETWEEN 1 AND 12, month_of_birth, 7) AS birth_month,
    nullif(year_of_birth, 0) AS birth_year,
    coalesce(
        try(make_date(birth_year, birth_month, day_of_birth)), try(make_date(birth_year, birth_month, 1))
    ) AS birth_date,
    CASE
        WHEN coalesce(birth_month <> month_of_birth, TRUE) THEN 'no month of birth: July'
        WHEN coalesce(day(birth_date) <> day_of_birth, TRUE) THEN 'no day of birth: the 1st'
    END AS repair,
    CASE gender_concept_id WHEN 8507 THEN 'M' WHEN 8532 THEN 'F' END AS sex,
    death_datetime AS listed_death,
    death_datetime__unread IS NOT NULL AS death_unreadable,
    CASE race_concept_id
        WHEN 8515 THEN 'Asian'
        WHEN 8516 THEN 'Black or African American'
        WHEN 8527 THEN 'White'
        WHEN 8557 THEN 'Native Hawaiian or Other Pacific Islander'
        WHEN 8657 THEN 'American Indian or Alaska Native'
        ELSE 'concept ' || nullif(race_concept_id, 0)
    END AS race,
    NULL::VARCHAR AS year_group,
    0 AS least_shift_years,
    0 AS most_shift_years,
    person_source_value AS source_key,
    person_id__written AS source_id,
    ehrvec_synthetic = 1 AS synthetic
FROM raw_person
