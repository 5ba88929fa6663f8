-- One row a drug that the FDA's directory knows: its ingredients and their pharmacologic class.
--
-- A drug is known by the first of: its whole name, as an ingredient; its commonest NDC; the longest ingredient or brand
-- that its name begins with. The class is the ingredients', since the directory gives none for many products.
-- The directory classes an ion by its every use, so that saline is an osmotic laxative. Drugs made of nothing but
-- mineral salts, dextrose and water get a class of ehrvec's own instead.
WITH classes AS (
    SELECT
        ingredient,
        classes
    FROM products
    WHERE classes IS NOT NULL
    GROUP BY ingredient, classes
    QUALIFY row_number() OVER (PARTITION BY ingredient ORDER BY count(*) DESC, classes ASC) = 1
),

known_names AS (
    SELECT DISTINCT ingredient AS name, ingredient, TRUE AS generic FROM products
    UNION ALL
    SELECT brand AS name, min(ingredient) AS ingredient, FALSE AS generic FROM products
    GROUP BY brand
    HAVING count(DISTINCT ingredient) = 1
),

-- A strength before the name, as in "0.9% sodium chloride", is passed over.
beginnings AS (
    SELECT
        token,
        string_split(regexp_replace(drug_name(name), '^([\d.]+ ?(%|ml|hr) )+', ''), ' ') AS words,
        unnest(range(1, length(words) + 1)) AS word_count
    FROM named
    WHERE kind = 'rx'
),

candidates AS (
    SELECT
        beginnings.token,
        known_names.ingredient,
        if(known_names.generic AND beginnings.word_count = length(beginnings.words), 2, 0) AS standing,
        2 * beginnings.word_count + known_names.generic::INTEGER AS votes
    FROM beginnings
    INNER JOIN known_names ON array_to_string(beginnings.words[:beginnings.word_count], ' ') = known_names.name
    UNION ALL
    SELECT
        packages.token,
        products.ingredient,
        1 AS standing,
        sum(packages.votes) AS votes
    FROM packages
    INNER JOIN (SELECT DISTINCT product_code, ingredient FROM products) AS products
        ON left(packages.ndc, 9) = products.product_code
    GROUP BY packages.token, products.ingredient
),

chosen AS (
    SELECT
        token,
        arg_max(ingredient, (standing, votes, ingredient)) AS ingredient
    FROM candidates
    GROUP BY token
)

SELECT
    chosen.token,
    chosen.ingredient,
    regexp_full_match(
        chosen.ingredient || ' + ',
        '((dextrose|water|(sodium|potassium|magnesium|calcium) '
        || '(acetate|bicarbonate|chloride|gluconate|lactate|phosphate|sulfate)) \+ )+'
    ) AS is_fluid,
    if(is_fluid, 'Fluids and electrolytes', classes.classes) AS group_name,
    if(is_fluid, 'rx/ehrvec/', 'rx/EPC/') || lower(group_name) AS group_token
FROM chosen
LEFT JOIN classes ON chosen.ingredient = classes.ingredient
