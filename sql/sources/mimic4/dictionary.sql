-- One row an entry of the extract's dictionaries.
SELECT 'dx/' || diagnosis_vocabulary(icd_version) || '/' || bare_code(icd_code, 4) AS token, long_title AS name
FROM raw_d_icd_diagnoses
UNION ALL
SELECT 'px/' || procedure_vocabulary(icd_version) || '/' || bare_code(icd_code, 3) AS token, long_title AS name
FROM raw_d_icd_procedures
UNION ALL
SELECT 'px/' || service_vocabulary(code) || '/' || bare_code(code, 1) AS token, short_description AS name
FROM raw_d_hcpcs
