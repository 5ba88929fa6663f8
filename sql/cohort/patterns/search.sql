-- One row a token, a clinical group or an ingredient whose name or spelling holds all of $words, with its patients.
WITH found AS (
    SELECT * FROM spellings
    WHERE list_bool_and([contains(lower(name || ' ' || spelling), word) FOR word IN $words::VARCHAR[]])
),

held AS (
    SELECT DISTINCT events.subject_id, events.token FROM events
    WHERE events.token IN (SELECT found.token FROM found)
)

SELECT
    found.spelling AS pattern,
    min(found.name) AS name,
    bool_or(found.is_group) AS is_group,
    count(DISTINCT found.token) AS tokens,
    count(DISTINCT held.subject_id) AS patients
FROM found
INNER JOIN held ON found.token = held.token
GROUP BY found.spelling
ORDER BY is_group DESC, patients DESC, pattern ASC
