-- One row a row of admissions. Every admission is inpatient.
-- The emergency types are EMERGENCY and URGENT in MIMIC-III, and EW EMER., DIRECT EMER. and URGENT in MIMIC-IV.
SELECT
    'admissions' AS origin,
    subject_id,
    hadm_id AS visit_id,
    admittime AS start_date,
    dischtime AS recorded_end,
    0 AS midnights_to_be_inpatient,
    coalesce(regexp_matches(upper(admission_type), 'EMER|URGENT'), FALSE) AS emergency,
    admission_type,
    NULL::BIGINT AS visit_concept_id
FROM raw_admissions
