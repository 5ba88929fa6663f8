-- One row a day of a stay that has a principal diagnosis among the $most_categories commonest: that category, and the
-- day's drugs. Weights make each patient count once in a category.
WITH principal AS (
    SELECT DISTINCT
        subject_id,
        known_on,
        category(token) AS token
    FROM events
    WHERE diagnosis_rank = 1 AND stay_end IS NOT NULL
),

days AS (
    SELECT
        principal.token,
        principal.subject_id,
        treatment_vectors.day,
        1 / count(*) OVER (PARTITION BY principal.token, principal.subject_id) AS weight
    FROM principal
    INNER JOIN treatment_vectors
        ON principal.subject_id = treatment_vectors.subject_id AND principal.known_on = treatment_vectors.known_on
),

commonest AS (
    SELECT token, count(DISTINCT subject_id) AS patients FROM days
    GROUP BY token
    ORDER BY patients DESC, token ASC
    LIMIT $most_categories
)

SELECT
    days.*,
    commonest.patients
FROM days
INNER JOIN commonest ON days.token = commonest.token
