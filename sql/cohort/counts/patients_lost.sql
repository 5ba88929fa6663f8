-- The patients who give no sample, each under the last step of the flow that one of their index events reaches.
WITH lost AS (
    SELECT arg_max(dropped, list_position($reasons::VARCHAR[], dropped)) AS reason
    FROM judged_cohort
    GROUP BY subject_id
    HAVING count(dropped) = count(*)
)

SELECT 'patients_lost' AS heading, reason, count(*) AS row_count, count(*) AS patients FROM lost
GROUP BY reason
