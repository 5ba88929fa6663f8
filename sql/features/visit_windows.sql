-- One row a sample and non-empty window: its distinct codes in order, and on how many days each is recorded.
WITH gathered AS (
    SELECT
        sample_id,
        window_index,
        list_sort(list({ 'token': token, 'days': days })) AS entries
    FROM window_codes
    GROUP BY sample_id, window_index
)

SELECT
    sample_id,
    window_index,
    [entry.token FOR entry IN entries] AS codes,
    [entry.days FOR entry IN entries] AS counts
FROM gathered
