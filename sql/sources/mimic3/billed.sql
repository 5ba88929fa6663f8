-- One row a row of DIAGNOSES_ICD, PROCEDURES_ICD or CPTEVENTS.
SELECT
    'diagnoses_icd' AS origin,
    subject_id,
    hadm_id,
    'dx' AS kind,
    'ICD9CM' AS vocabulary,
    icd9_code AS written,
    bare_code(icd9_code, 4) AS code,
    seq_num
FROM raw_diagnoses_icd
UNION ALL BY NAME
SELECT
    'procedures_icd' AS origin,
    subject_id,
    hadm_id,
    'px' AS kind,
    'ICD9Proc' AS vocabulary,
    icd9_code AS written,
    bare_code(icd9_code, 3) AS code
FROM raw_procedures_icd
UNION ALL BY NAME
SELECT
    'cptevents' AS origin,
    subject_id,
    hadm_id,
    'px' AS kind,
    service_code(bare_code(cpt_cd, 1)) AS code,
    service_vocabulary(code) AS vocabulary
FROM raw_cptevents
