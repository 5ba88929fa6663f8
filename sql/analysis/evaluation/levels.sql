-- One row a split, outcome and level of sex, race or prior stay: its samples and patients.
-- Every column lists every level, the commonest first: an order by name would hint at withheld ones.
WITH listed AS (
    SELECT
        shown_split,
        outcome,
        subject_id,
        unnest(['sex', 'race', 'prior_stay']) AS attribute,
        unnest([sex, race, if(prior_stay, 'yes', 'no')]) AS level
    FROM strata
),

counted AS (
    SELECT
        shown_split,
        outcome,
        attribute,
        level,
        count(*) AS samples,
        count(DISTINCT subject_id) AS patients
    FROM listed
    GROUP BY shown_split, outcome, attribute, level
),

headings AS (
    SELECT DISTINCT shown_split, outcome FROM counted
),

overall AS (
    SELECT * FROM counted
    WHERE shown_split = 'all' AND outcome = 'all'
)

SELECT
    headings.shown_split,
    headings.outcome,
    overall.attribute,
    overall.level,
    overall.patients AS patients_overall,
    coalesce(counted.samples, 0) AS samples,
    -- Of two levels, one gives the other away, so both rest on the patients of the smaller.
    if(
        overall.attribute = 'race' OR overall.level = 'U',
        coalesce(counted.patients, 0),
        min(coalesce(counted.patients, 0)) FILTER (WHERE overall.level <> 'U')
            OVER (PARTITION BY headings.shown_split, headings.outcome, overall.attribute)
    ) AS patients
FROM headings
CROSS JOIN overall
LEFT JOIN counted
    ON
        headings.shown_split = counted.shown_split
        AND headings.outcome = counted.outcome
        AND overall.attribute = counted.attribute
        AND overall.level IS NOT DISTINCT FROM counted.level
ORDER BY overall.attribute ASC, overall.patients DESC, overall.level ASC
