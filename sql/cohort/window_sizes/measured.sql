-- One row a sample and non-empty window: how many distinct codes it holds.
SELECT
    sample_id,
    count(*) AS codes
FROM window_codes
GROUP BY sample_id, window_index
