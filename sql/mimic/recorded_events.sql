-- One row a row of the billing tables or of prescriptions.
-- Billing codes are assigned at discharge, so they carry no date of their own. Drugs of every type go by name.
SELECT
    origin,
    subject_id,
    hadm_id AS visit_id,
    kind,
    kind || '/' || vocabulary || '/' || code AS token,
    TRUE AS at_visit_end,
    try_cast(seq_num AS SMALLINT) AS diagnosis_rank,
    NULL::VARCHAR AS repair
FROM billed
UNION ALL BY NAME
SELECT
    'prescriptions' AS origin,
    subject_id,
    hadm_id AS visit_id,
    'rx' AS kind,
    'rx/name/' || drug_name(drug) AS token,
    FALSE AS at_visit_end,
    started AS recorded_on,
    ended AS recorded_end,
    -- An NDC has 11 digits, of which a numeric column loses the first zeros. 0 stands for none.
    nullif(lpad(bare_code(ndc, 1), 11, '0'), '00000000000') AS ndc,
    upper(drug_type) AS drug_type
FROM orders
