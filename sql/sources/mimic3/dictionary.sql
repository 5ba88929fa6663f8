-- One row an entry of the extract's dictionaries.
SELECT 'dx/ICD9CM/' || bare_code(icd9_code, 4) AS token, long_title AS name FROM raw_d_icd_diagnoses
UNION ALL
SELECT 'px/ICD9Proc/' || bare_code(icd9_code, 3) AS token, long_title AS name FROM raw_d_icd_procedures
