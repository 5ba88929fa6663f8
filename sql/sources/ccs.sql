-- One row an ICD code: its single-level CCS category, in which ICD-9 and ICD-10 share groups.
-- AHRQ's own files come first. Without one, an ICD-10 diagnosis takes the commonest category among its ICD-9
-- equivalents in CMS's crosswalk.
WITH crossed AS (
    SELECT
        crosswalk.icd10cm AS code,
        shipped.ccs,
        count(*) AS votes
    FROM read_csv($crosswalk, header = TRUE, all_varchar = TRUE, hive_partitioning = FALSE) AS crosswalk
    INNER JOIN shipped ON crosswalk.icd9cm = shipped.code
    GROUP BY crosswalk.icd10cm, shipped.ccs
),

candidates AS (
    SELECT vocabulary, code, ccs, 2 AS standing, 0 AS votes FROM published
    UNION ALL
    SELECT vocabulary, code, ccs, 1 AS standing, 0 AS votes FROM shipped
    UNION ALL
    SELECT 'ICD10CM' AS vocabulary, code, ccs, 0 AS standing, votes FROM crossed
),

chosen AS (
    SELECT
        if(vocabulary IN ('ICD9CM', 'ICD10CM'), 'dx', 'px') AS kind,
        vocabulary,
        code,
        arg_max(ccs, (standing, votes, -ccs)) AS ccs
    FROM candidates
    GROUP BY vocabulary, code
),

-- The ICD-9 files abbreviate names, so the longest is the full one.
names AS (
    SELECT
        if(vocabulary IN ('ICD9CM', 'ICD10CM'), 'dx', 'px') AS kind,
        ccs,
        arg_max(name, (length(name), name)) AS name
    FROM (
        SELECT * FROM published
        UNION ALL
        SELECT * FROM shipped
    )
    GROUP BY kind, ccs
)

SELECT
    chosen.kind || '/' || chosen.vocabulary || '/' || chosen.code AS token,
    chosen.kind || '/CCS/' || chosen.ccs AS group_token,
    names.name AS group_name
FROM chosen
INNER JOIN names ON chosen.kind = names.kind AND chosen.ccs = names.ccs
ORDER BY token
