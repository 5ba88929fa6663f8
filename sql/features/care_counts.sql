-- One row a sample: by window, oldest first, the visits that began in it and the stays that ended in it.
-- A stay counts only once it is over, since until then it is not known to be one.
WITH care AS (
    SELECT subject_id, start_date AS day, 'visit' AS kind FROM visits
    UNION ALL
    SELECT subject_id, end_date AS day, 'stay' AS kind FROM stays
),

placed AS (
    SELECT
        samples.sample_id,
        list($window_count - 1 - (samples.index_date - care.day) // $window_days) FILTER (WHERE care.kind = 'visit')
            AS visit_windows,
        list($window_count - 1 - (samples.index_date - care.day) // $window_days) FILTER (WHERE care.kind = 'stay')
            AS stay_windows
    FROM samples
    INNER JOIN care
        ON
            samples.subject_id = care.subject_id
            AND samples.index_date >= care.day
            AND care.day > samples.index_date - $window_days * $window_count
    GROUP BY samples.sample_id
)

SELECT
    samples.subject_id,
    samples.index_date,
    samples.sample_id,
    occurrences(placed.visit_windows, $window_count) AS visits,
    occurrences(placed.stay_windows, $window_count) AS stays
FROM samples
LEFT JOIN placed ON samples.sample_id = placed.sample_id
