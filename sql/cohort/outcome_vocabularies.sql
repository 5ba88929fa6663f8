-- One row: the vocabularies that hold over 5% of the rows of a kind that the outcome is about, and none of its codes.
WITH wanted AS (
    SELECT DISTINCT entry[:2] AS kind, split_part(entry, '/', 2) AS vocabulary
    FROM (SELECT unnest($outcome_codes) AS entry)
),

held AS (
    SELECT
        kind,
        split_part(token, '/', 2) AS vocabulary,
        count(*) / sum(count(*)) OVER (PARTITION BY kind) AS share
    FROM events
    WHERE kind IN (SELECT kind FROM wanted)
    GROUP BY kind, vocabulary
)

SELECT list(held.kind || '/' || held.vocabulary ORDER BY held.kind, held.vocabulary) AS passed_over
FROM held
ANTI JOIN wanted ON held.kind = wanted.kind AND held.vocabulary = wanted.vocabulary
WHERE held.share > 0.05
