-- One row a row of the billing tables or of prescriptions.
-- Billing codes are assigned at discharge, so they carry no date of their own. Drugs of every type go by name.
-- Each spelling is cleaned once, and not on every row.
WITH names AS (
    SELECT drug, 'rx/name/' || drug_name(drug) AS token FROM (SELECT DISTINCT drug FROM orders)
),

-- An NDC has 11 digits, of which a numeric column loses the first zeros. 0 stands for none.
packages AS (
    SELECT ndc, nullif(lpad(bare_code(ndc, 1), 11, '0'), '00000000000') AS cleaned
    FROM (SELECT DISTINCT ndc FROM orders)
)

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
    orders.subject_id,
    orders.hadm_id AS visit_id,
    'rx' AS kind,
    names.token,
    FALSE AS at_visit_end,
    orders.started AS recorded_on,
    orders.time_of_day,
    orders.ended AS recorded_end,
    packages.cleaned AS ndc,
    upper(orders.drug_type) AS drug_type
FROM orders
LEFT JOIN names ON orders.drug = names.drug
LEFT JOIN packages ON orders.ndc = packages.ndc
