-- One row a token that can appear in a context, be it a recorded code or what codes are rolled up to: its name and
-- group. A category that no dictionary names has its commonest code as an example, or that code's
-- group if the code is too rare to share.
WITH meanings AS (
    SELECT
        unnest([token, category, 'rx/ingredient/' || ingredient, if(group_source IS NULL, NULL, group_token)]) AS token,
        unnest([name, coalesce(category_name, example), ingredient, group_name]) AS name,
        unnest([TRUE, FALSE, FALSE, FALSE]) AS exact,
        group_token,
        group_name,
        group_source,
        training_patients
    FROM (
        SELECT
            *,
            if(training_patients >= 11, 'e.g. ' || name, if(group_source IS NULL, '', 'e.g. ') || group_name) AS example
        FROM codes
    )
)

SELECT
    token,
    name,
    group_token,
    group_name,
    group_source
FROM meanings
WHERE token IS NOT NULL
QUALIFY
    row_number() OVER (PARTITION BY token ORDER BY exact DESC, training_patients DESC, name ASC, group_token ASC) = 1
