-- One row a sample, window and code known in that window, with the number of days on which it is recorded.
-- Windows count back from the index date, which is included, so the newest is always whole. Window 0 is the oldest.
SELECT
    samples.sample_id,
    ($window_count - 1 - (samples.index_date - known.known_on) // $window_days)::INTEGER AS window_index,
    known.token,
    count(*)::INTEGER AS days
FROM samples
INNER JOIN (SELECT DISTINCT subject_id, known_on, token FROM tokens) AS known
    ON
        samples.subject_id = known.subject_id
        AND samples.index_date >= known.known_on
        AND known.known_on > samples.index_date - $window_days * $window_count
GROUP BY samples.sample_id, window_index, known.token
