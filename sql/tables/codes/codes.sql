-- One row a recorded token: its name, its top-level category, a drug's ingredients, and its group.
-- The user's own groups win, and among them the longest match. Then come CCS, ATC and the FDA's classes.
-- A code with no group stands under its category, or a drug under its ingredients or name.
WITH own AS (
    SELECT
        token,
        arg_max(group_name, exactness) AS group_name
    FROM (
        SELECT token, group_name, 1e9 AS exactness FROM raw_own_groups
        UNION ALL
        SELECT named.token, patterns.group_name, length(patterns.token) AS exactness
        FROM named
        INNER JOIN raw_own_groups AS patterns ON ends_with(patterns.token, '*') AND fits(named.token, patterns.token)
    )
    GROUP BY token
),

grouped AS (
    SELECT
        named.*,
        category(named.token) AS category,
        coalesce(athena.ingredient, fda.ingredient) AS ingredient,
        coalesce(
            named.kind || '/own/' || own.group_name, ccs_groups.group_token, athena.group_token, fda.group_token
        ) AS group_token,
        coalesce(own.group_name, ccs_groups.group_name, athena.group_name, fda.group_name) AS group_name
    FROM named
    LEFT JOIN own ON named.token = own.token
    LEFT JOIN ccs_groups ON named.token = ccs_groups.token
    LEFT JOIN athena_drugs AS athena ON named.token = athena.token
    LEFT JOIN fda_drugs AS fda ON named.token = fda.token
)

SELECT
    token,
    kind,
    name,
    category,
    category_name,
    ingredient,
    coalesce(group_token, 'rx/ingredient/' || ingredient, category) AS group_token,
    coalesce(
        group_name, ingredient, if(category = token, name, coalesce(category_name, split_part(category, '/', 3)))
    ) AS group_name,
    split_part(grouped.group_token, '/', 2) AS group_source,
    row_count,
    patients,
    training_patients
FROM grouped
