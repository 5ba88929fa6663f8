-- One row a row of admissions. Every admission is inpatient, and its type says whether it is an emergency.
SELECT
    'admissions' AS origin,
    subject_id,
    hadm_id AS visit_id,
    admittime AS start_date,
    dischtime AS recorded_end,
    admittime__time AS start_time_of_day,
    dischtime__time AS end_time_of_day,
    FALSE AS still_open,
    0 AS midnights_to_be_inpatient,
    TRUE AS of_known_kind,
    NULL::BOOLEAN AS emergency,
    admission_type,
    NULL::BIGINT AS visit_concept_id
FROM raw_admissions
