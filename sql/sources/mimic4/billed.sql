-- One row a row of diagnoses_icd, procedures_icd or hcpcsevents.
SELECT
    'diagnoses_icd' AS origin,
    subject_id,
    hadm_id,
    'dx' AS kind,
    diagnosis_vocabulary(icd_version) AS vocabulary,
    icd_code AS written,
    bare_code(icd_code, 4) AS code,
    seq_num
FROM raw_diagnoses_icd
UNION ALL BY NAME
SELECT
    'procedures_icd' AS origin,
    subject_id,
    hadm_id,
    'px' AS kind,
    procedure_vocabulary(icd_version) AS vocabulary,
    icd_code AS written,
    bare_code(icd_code, 3) AS code
FROM raw_procedures_icd
UNION ALL BY NAME
SELECT
    'hcpcsevents' AS origin,
    subject_id,
    hadm_id,
    'px' AS kind,
    service_code(bare_code(hcpcs_cd, 1)) AS code,
    service_vocabulary(code) AS vocabulary
FROM raw_hcpcsevents
