-- One row a sample: by window, oldest first, the visits that began in it and the stays that ended in it.
-- A stay counts only once it is over, since until then it is not known to be one.
WITH care AS (
    SELECT subject_id, start_time AS known_at, 'visit' AS kind FROM visits
    UNION ALL
    SELECT subject_id, end_time AS known_at, 'stay' AS kind FROM stays
),

seen AS (
    SELECT
        samples.sample_id,
        care.kind,
        $window_count - 1 - hours_between(care.known_at, samples.index_time) // $window_hours AS window_index
    FROM samples
    INNER JOIN care
        ON
            samples.subject_id = care.subject_id
            AND is_known(care.known_at, care.kind = 'stay', samples.index_time, $hide_discharge)
            AND care.known_at > samples.index_time - to_hours($window_hours * $window_count)
),

placed AS (
    SELECT
        sample_id,
        list(window_index) FILTER (WHERE kind = 'visit') AS visit_windows,
        list(window_index) FILTER (WHERE kind = 'stay') AS stay_windows
    FROM seen
    GROUP BY sample_id
)

SELECT
    samples.subject_id,
    samples.index_date,
    samples.sample_id,
    occurrences(placed.visit_windows, $window_count) AS visits,
    occurrences(placed.stay_windows, $window_count) AS stays
FROM samples
LEFT JOIN placed ON samples.sample_id = placed.sample_id
