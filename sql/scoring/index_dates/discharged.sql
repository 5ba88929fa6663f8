-- One row a patient: their latest discharge, up to the scoring date if there is one.
SELECT
    subject_id,
    max(end_date) AS index_date,
    NULL::VARCHAR AS unfit
FROM stays
WHERE end_usable AND coalesce(end_date <= $as_of::DATE, TRUE)
GROUP BY subject_id
