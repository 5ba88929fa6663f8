-- Every token that can appear in a context or window, in order. As an enum, tokens are grouped and sorted as numbers.
WITH recorded AS (
    SELECT DISTINCT token FROM events
)

SELECT token FROM recorded
UNION
SELECT category(token) FROM recorded
UNION
SELECT rollups.stands_as FROM rollups INNER JOIN recorded ON rollups.token = recorded.token
ORDER BY 1
