-- One row a row of patients. Birth is 1 January of anchor_year - anchor_age.
-- The anchor year really lies within anchor_year_group, which bounds how far this patient's dates are shifted.
WITH first_admission AS (
    SELECT
        subject_id,
        arg_min(race, (admittime, hadm_id, race)) AS race
    FROM raw_admissions
    GROUP BY subject_id
)

SELECT
    'patients' AS origin,
    patients.subject_id,
    try(make_date(patients.anchor_year - patients.anchor_age, 1, 1)) AS birth_date,
    NULL::VARCHAR AS repair,
    upper(left(patients.gender, 1)) AS sex,
    patients.dod AS listed_death,
    patients.dod__unread IS NOT NULL AS death_unreadable,
    first_admission.race,
    patients.anchor_year_group AS year_group,
    try_cast(patients.anchor_year - try_cast(right(year_group, 4) AS INTEGER) AS INTEGER) AS least_shift_years,
    try_cast(patients.anchor_year - try_cast(left(year_group, 4) AS INTEGER) AS INTEGER) AS most_shift_years,
    coalesce(patients.subject_id__written, patients.subject_id::VARCHAR) AS source_key,
    patients.subject_id__written AS source_id,
    patients.ehrvec_synthetic = 1 AS synthetic
FROM raw_patients AS patients
LEFT JOIN first_admission ON patients.subject_id = first_admission.subject_id
