-- One row a table and vocabulary whose codes have lost their zeros.
-- A suspect is no valid code as it stands, and is one with zeros before it. A site that cuts its codes to
-- three digits has suspects too, but among many more invalid codes, and beside codes that do begin with a zero.
-- Codes with dots give a spreadsheet away by too few digits before the dot, or by never ending in a zero after it.
-- One or two odd codes among many are slips of the pen. CPT is not judged, since its zeros are put back.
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
        codes_to_check.origin,
        codes_to_check.vocabulary,
        starts_with(codes_to_check.code, '0') AS begins_with_zero,
        regexp_matches(codes_to_check.written, if(codes_to_check.vocabulary = 'ICD9CM', '^\d{1,2}\.', '^\d\.'))
            AS too_short,
        regexp_extract(codes_to_check.written, '\.\d+') AS decimals,
        if(codes_to_check.vocabulary = 'ICD10PCS', 7, NULL) AS fixed_length,
        coalesce(length(codes_to_check.code) < fixed_length, valid.code IS NULL) AS invalid,
        invalid AND NOT begins_with_zero AND (fixed_length IS NOT NULL OR stripped.code IS NOT NULL) AS suspect
    FROM codes_to_check
    LEFT JOIN valid ON codes_to_check.vocabulary = valid.vocabulary AND codes_to_check.code = valid.code
    LEFT JOIN stripped ON codes_to_check.vocabulary = stripped.vocabulary AND codes_to_check.code = stripped.code
    WHERE regexp_full_match(codes_to_check.code, '\d+') AND codes_to_check.vocabulary NOT IN ('ICD10CM', 'CPT4')
),

counted AS (
    SELECT
        origin,
        vocabulary,
        count(*) FILTER (WHERE suspect) AS suspects,
        count(*) FILTER (WHERE too_short) AS short_codes,
        count(*) FILTER (WHERE begins_with_zero) AS with_zero,
        count(*) FILTER (WHERE invalid) AS invalid_codes,
        count(*) FILTER (WHERE decimals <> '') >= 50 AND NOT bool_or(ends_with(decimals, '0')) AS never_ends_in_zero
    FROM judged
    GROUP BY origin, vocabulary
),

sizes AS (
    SELECT origin, vocabulary, if(count(*) >= 10, 1, 0) + if(count(*) >= 100, 1, 0) AS slips FROM codes_to_check
    GROUP BY origin, vocabulary
)

SELECT
    counted.origin,
    counted.vocabulary
FROM counted
INNER JOIN sizes ON counted.origin = sizes.origin AND counted.vocabulary = sizes.vocabulary
WHERE
    (counted.suspects > greatest(counted.with_zero, sizes.slips) AND 2 * counted.suspects >= counted.invalid_codes)
    OR counted.short_codes > greatest(counted.with_zero, sizes.slips)
    OR counted.never_ends_in_zero
ORDER BY counted.origin, counted.vocabulary
