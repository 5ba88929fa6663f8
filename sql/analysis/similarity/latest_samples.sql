-- One row a patient in the cohort: their latest sample, with the drugs and diagnoses in its windows.
WITH latest AS (
    SELECT subject_id, index_date, sample_id, label, split
    FROM features
    QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY index_date DESC) = 1
),

held AS (
    SELECT
        sample_id,
        list_sort(list_distinct(list(token) FILTER (WHERE starts_with(token, 'rx/')))) AS drugs,
        list_sort(list_distinct(list(token) FILTER (WHERE starts_with(token, 'dx/')))) AS diagnosis_codes
    FROM (
        SELECT sample_id, unnest(codes) AS token FROM visit_windows
        WHERE sample_id IN (SELECT sample_id FROM latest)
    )
    GROUP BY sample_id
)

SELECT
    latest.*,
    coalesce(held.drugs, []) AS drugs,
    coalesce(held.diagnosis_codes, []) AS diagnosis_codes
FROM latest
LEFT JOIN held ON latest.sample_id = held.sample_id
ORDER BY latest.subject_id
