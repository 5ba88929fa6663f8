-- One row a patient, in the cohort or not: their split, 70/10/20 by a salted hash, which later extracts do not change.
--
-- Split by time, a training or validation patient is learned from only up to `learn_until`, and a test patient is
-- tested only from `test_from`. Both are in the patient's own calendar, and hold however far that is shifted.
-- A patient whose record begins after the cut has nothing to learn from, and is a test patient.
-- So is everyone, when a model from another site is validated.
--
-- Under cross-validation a second hash gives each patient a fold. The test patients are those of the fold $held_out,
-- and in the last fit there are none. One in eight of the others is a validation patient.
WITH first_seen AS (
    SELECT
        subject_id,
        min(start_date) AS first_day
    FROM (
        SELECT subject_id, start_date FROM visits
        UNION ALL
        SELECT subject_id, start_date FROM observation_periods
    )
    GROUP BY subject_id
),

drawn AS (
    SELECT
        patients.subject_id,
        first_seen.first_day,
        if($key = 'source_key', patients.source_key, patients.subject_id::VARCHAR) AS hashed,
        salted_hash('split ' || $seed, hashed) % if($folds::INTEGER IS NULL, 100, 80) AS draw,
        (salted_hash('fold ' || $seed, hashed) % $folds::INTEGER)::INTEGER AS fold,
        ($test_from::DATE + to_years(patients.least_shift_years))::DATE - 1 AS learn_until,
        ($test_from::DATE + to_years(patients.most_shift_years))::DATE AS test_from
    FROM patients
    LEFT JOIN first_seen ON patients.subject_id = first_seen.subject_id
)

SELECT
    subject_id,
    CASE
        WHEN draw IS NULL OR ($test_from::DATE IS NOT NULL AND test_from IS NULL) THEN NULL
        WHEN $test_everyone OR first_day >= test_from OR draw >= 80 OR fold = $held_out::INTEGER THEN 'test'
        WHEN draw >= 70 THEN 'validation'
        ELSE 'train'
    END AS split,
    fold,
    learn_until,
    test_from
FROM drawn
