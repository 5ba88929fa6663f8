-- By window: the samples that have any code in it, and their codes.
WITH totals AS (
    SELECT
        visit_windows.window_index,
        count(*) AS samples,
        sum(length(visit_windows.codes))::BIGINT AS codes,
        count(DISTINCT samples.subject_id) AS patients
    FROM written AS visit_windows
    INNER JOIN samples ON visit_windows.sample_id = samples.sample_id
    GROUP BY visit_windows.window_index
)

SELECT 'by_window' AS heading, window_index, 'samples' AS measure, samples AS row_count, patients FROM totals
UNION ALL
SELECT 'by_window' AS heading, window_index, 'codes' AS measure, codes AS row_count, patients FROM totals
