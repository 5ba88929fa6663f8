-- One row a start of a stay: some hours after it. The patient must be in hospital then, and since that start.
-- One who has left does not count, even if a return later that day joins the same stay.
WITH moments AS (
    SELECT subject_id, start_time, start_time + to_hours($index_after_hours) AS index_time FROM starts
)

SELECT
    moments.subject_id,
    moments.index_time,
    if(
        EXISTS (
            SELECT 1 FROM visits
            INNER JOIN stays
                ON
                    visits.subject_id = stays.subject_id
                    AND visits.start_date BETWEEN stays.start_date AND stays.end_date
            WHERE
                visits.inpatient AND visits.subject_id = moments.subject_id
                AND moments.start_time::DATE BETWEEN stays.start_date AND stays.end_date
                AND visits.start_time <= moments.index_time
                AND (visits.end_time > moments.index_time OR NOT visits.end_usable)
        ),
        NULL,
        'not in hospital at the index time'
    ) AS unfit
FROM moments
