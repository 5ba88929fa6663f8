-- One row a sample, window and code known in that window, with the number of days on which it is recorded.
-- Windows count back from the index time, which is included, so the newest is always whole. Window 0 is the oldest.
WITH known AS (
    SELECT DISTINCT
        subject_id,
        known_on,
        known_at,
        token,
        $hide_discharge AND is_discharge_code(kind, stay_end) AS with_discharge
    FROM tokens
),

seen AS (
    SELECT DISTINCT
        samples.sample_id,
        ($window_count - 1 - hours_between(known.known_at, samples.index_time) // $window_hours)::INTEGER
            AS window_index,
        known.token,
        known.known_on
    FROM samples
    INNER JOIN known
        ON
            samples.subject_id = known.subject_id
            AND is_known(known.known_at, known.with_discharge, samples.index_time, $hide_discharge)
            AND known.known_at > samples.index_time - to_hours($window_hours * $window_count)
)

SELECT
    sample_id,
    window_index,
    token,
    count(*)::INTEGER AS days
FROM seen
GROUP BY sample_id, window_index, token
