-- One row a table and vocabulary whose codes have lost their zeros.
-- A suspect is no valid code as it stands, and is one with zeros before it. A site that cuts its codes to
-- three digits has suspects too, but among many more invalid codes, and beside codes that do begin with a zero.
-- Codes with dots give a spreadsheet away by too few digits before the dot, or by never ending in a zero after it.
WITH valid AS (
    SELECT 'ICD9CM' AS vocabulary, unnest(string_split($diagnoses, ' ')) AS code
    UNION ALL
    SELECT 'ICD9Proc' AS vocabulary, unnest(string_split($procedures, ' ')) AS code
),

stripped AS (
    SELECT DISTINCT vocabulary, ltrim(code, '0') AS code FROM valid
    WHERE starts_with(code, '0')
),

judged AS (
    SELECT
        billing_codes.origin,
        billing_codes.vocabulary,
        starts_with(billing_codes.code, '0') AS begins_with_zero,
        regexp_matches(billing_codes.written, if(billing_codes.vocabulary = 'ICD9CM', '^\d{1,2}\.', '^\d\.'))
            AS too_short,
        regexp_extract(billing_codes.written, '\.\d+') AS decimals,
        CASE billing_codes.vocabulary WHEN 'ICD10PCS' THEN 7 WHEN 'CPT4' THEN 5 END AS fixed_length,
        coalesce(length(billing_codes.code) < fixed_length, valid.code IS NULL) AS invalid,
        invalid AND NOT begins_with_zero AND (fixed_length IS NOT NULL OR stripped.code IS NOT NULL) AS suspect
    FROM billing_codes
    LEFT JOIN valid ON billing_codes.vocabulary = valid.vocabulary AND billing_codes.code = valid.code
    LEFT JOIN stripped ON billing_codes.vocabulary = stripped.vocabulary AND billing_codes.code = stripped.code
    WHERE regexp_full_match(billing_codes.code, '\d+') AND billing_codes.vocabulary <> 'ICD10CM'
)

SELECT
    origin,
    vocabulary,
    count(*) FILTER (WHERE suspect) AS suspects
FROM judged
GROUP BY origin, vocabulary
HAVING
    (suspects > count(*) FILTER (WHERE begins_with_zero) AND 2 * suspects >= count(*) FILTER (WHERE invalid))
    OR bool_or(too_short)
    OR (count(*) FILTER (WHERE decimals <> '') >= 50 AND NOT bool_or(ends_with(decimals, '0')))
ORDER BY origin, vocabulary
