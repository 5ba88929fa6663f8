-- Test samples with any code, chosen by hash: up to $most_samples with the outcome and as many without. With each goes
-- the group of the principal diagnosis of the stay that was its outcome.
WITH principal AS (
    SELECT
        stays.subject_id,
        stays.start_date,
        min(codes.group_name) AS admitted_with
    FROM stays
    INNER JOIN events ON stays.subject_id = events.subject_id AND stays.end_date = events.known_on
    INNER JOIN codes ON events.token = codes.token
    WHERE events.diagnosis_rank = 1 AND $outcome::VARCHAR IN ('stay', 'unplanned_stay')
    GROUP BY stays.subject_id, stays.start_date
),

chosen AS (
    SELECT * FROM features
    WHERE split = 'test' AND length(codes) > 0
    QUALIFY row_number() OVER (PARTITION BY label ORDER BY sample_id) <= $most_samples
)

SELECT
    chosen.*,
    principal.admitted_with
FROM chosen
INNER JOIN cohort ON chosen.sample_id = cohort.sample_id
LEFT JOIN principal ON cohort.subject_id = principal.subject_id AND cohort.outcome_date = principal.start_date
ORDER BY chosen.sample_id
