-- One row a recorded token and a way to select it: by itself, by each of its clinical groups, or by each ingredient.
WITH grouped AS (
    SELECT
        token,
        kind || '/' || group_source || '/' AS prefix,
        if(
            group_source IN ('ATC', 'EPC'), string_split(group_token[length(prefix) + 1:], ' + '),
            [group_token[length(prefix) + 1:]]
        ) AS parts,
        group_name
    FROM codes
    WHERE group_source IS NOT NULL
),

mixed AS (
    SELECT token, unnest(string_split(ingredient, ' + ')) AS ingredient FROM codes
)

SELECT token, token AS spelling, name, FALSE AS is_group FROM codes
UNION ALL
SELECT token, prefix || unnest(parts) AS spelling, group_name AS name, TRUE AS is_group FROM grouped
UNION ALL
SELECT token, 'rx/ingredient/' || ingredient AS spelling, ingredient AS name, TRUE AS is_group FROM mixed
