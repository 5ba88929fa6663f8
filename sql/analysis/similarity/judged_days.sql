-- The days on which the search is judged: those with a vector and a diagnosis.
-- `asks` marks a few days each of up to $most_askers test patients. `answers` marks the days of whole patients, of any
-- split, up to $most_answers days. Patients and days are chosen by hash.
-- Under cross-validation it is validation patients who ask, since the embedding has not learned from them.
WITH days AS (
    SELECT subject_id, day FROM treatment_vectors
    WHERE length(diagnoses) > 0
),

drawn AS (
    SELECT
        counted.subject_id,
        splits.split = if(splits.fold IS NULL, 'test', 'validation')
        AND row_number() OVER (PARTITION BY splits.split ORDER BY counted.draw) <= $most_askers AS asks,
        sum(counted.day_count) OVER (ORDER BY counted.draw) <= $most_answers AS answers
    FROM (
        SELECT subject_id, count(*) AS day_count, salted_hash('similarity', subject_id) AS draw FROM days
        GROUP BY subject_id
    ) AS counted
    INNER JOIN splits ON counted.subject_id = splits.subject_id
),

chosen AS (
    SELECT
        days.subject_id,
        days.day,
        drawn.answers,
        drawn.asks AND row_number() OVER (
            PARTITION BY days.subject_id ORDER BY salted_hash('similarity ' || days.subject_id, days.day)
        ) <= 2 * $most_askers // drawn.askers AS asks
    FROM days
    INNER JOIN (SELECT *, greatest(count_if(asks) OVER (), 1) AS askers FROM drawn) AS drawn
        ON days.subject_id = drawn.subject_id
    WHERE drawn.asks OR drawn.answers
)

SELECT
    chosen.subject_id,
    chosen.asks,
    chosen.answers,
    treatment_vectors.drugs,
    treatment_vectors.diagnoses
FROM chosen
INNER JOIN treatment_vectors ON chosen.subject_id = treatment_vectors.subject_id AND chosen.day = treatment_vectors.day
WHERE chosen.asks OR chosen.answers
ORDER BY chosen.subject_id, chosen.day
