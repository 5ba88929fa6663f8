-- One row a product of the FDA's NDC directory: its labeler and product code as the first nine of eleven digits, its
-- ingredients without salt or water, and its established pharmacologic classes.
-- Homeopathic products are left out, since they list common drugs and minerals as ingredients by the dozen.
WITH listed AS (
    SELECT
        lpad(split_part(productndc, '-', 1), 5, '0') || lpad(split_part(productndc, '-', 2), 4, '0') AS product_code,
        if(regexp_matches(marketingcategoryname, '^(NDA|BLA)'), drug_name(proprietaryname), NULL) AS brand,
        [
            regexp_replace(
                trim(substance),
                '(,? (anhydrous|(mono|di|tri|hemi|sesqui|penta|hexa|hepta)?hydrate|monobasic|dibasic'
                || '|unspecified( form)?))+$|^(anhydrous|monobasic|dibasic) ',
                '',
                'g'
            )
            FOR substance IN string_split(lower(substancename), ';')
        ] AS substances,
        joined([trim(class) FOR class IN regexp_extract_all(pharm_classes, '(?:^|\],)([^\]]*) \[EPC', 1)]) AS classes
    FROM raw_ndc_products
    WHERE substancename IS NOT NULL AND marketingcategoryname NOT ILIKE '%homeopathic%'
)

SELECT
    product_code,
    brand,
    classes,
    joined([
        if(
            regexp_matches(
                substance, '^(sodium|potassium|magnesium|calcium|zinc|ferrous|ferric|aluminum|silver|barium) '
            ),
            substance,
            regexp_replace(
                substance,
                '( (acetate|besylate|bisulfate|bitartrate|bromide|calcium|chloride|citrate|dihydrochloride|disodium'
                || '|fumarate|gluconate|hyclate|hydrobromide|hydrochloride|lactate|magnesium|maleate|mesylate|nitrate'
                || '|oxalate|phosphate|potassium|sodium|succinate|sulfate|tartrate|tromethamine))+$',
                ''
            )
        )
        FOR substance IN substances
    ]) AS ingredient
FROM listed
