-- One row a row of PATIENTS.
-- The birth of those over 89 is moved back 300 years from their first admission, at which they count as 91.
-- Dates are shifted by an unknown amount for each patient, so nothing is known of real time.
WITH first_admission AS (
    SELECT
        subject_id,
        min(admittime) AS admitted,
        arg_min(ethnicity, (admittime, hadm_id, ethnicity)) AS race
    FROM raw_admissions
    GROUP BY subject_id
)

SELECT
    'patients' AS origin,
    patients.subject_id,
    coalesce(year(first_admission.admitted) - year(patients.dob) BETWEEN 280 AND 320, FALSE) AS birth_moved,
    if(birth_moved, (first_admission.admitted - INTERVAL 91 YEAR)::DATE, patients.dob) AS birth_date,
    if(birth_moved, 'birth moved 300 years: aged 91 at the first admission', NULL) AS repair,
    upper(left(patients.gender, 1)) AS sex,
    patients.dod AS listed_death,
    patients.dod__unread IS NOT NULL AS death_unreadable,
    first_admission.race,
    NULL::VARCHAR AS year_group,
    NULL::INTEGER AS least_shift_years,
    NULL::INTEGER AS most_shift_years,
    coalesce(patients.subject_id__written, patients.subject_id::VARCHAR) AS source_key,
    patients.subject_id__written AS source_id,
    patients.ehrvec_synthetic = 1 AS synthetic
FROM raw_patients AS patients
LEFT JOIN first_admission ON patients.subject_id = first_admission.subject_id
