-- One row a start of a stay: some hours after it. The patient must be in hospital then, in that same stay.
-- One who has left does not count, even if a return later that day joins the same stay.
WITH moments AS (
    SELECT subject_id, start_time, start_time + to_hours($index_after_hours) AS index_time FROM starts
)

SELECT
    moments.subject_id,
    moments.index_time,
    if(
        moments.start_time::DATE >= stays.start_date AND EXISTS (
            SELECT 1 FROM visits
            WHERE
                visits.inpatient AND visits.subject_id = moments.subject_id
                AND visits.start_time BETWEEN stays.start_time AND moments.index_time
                AND (
                    visits.end_time > moments.index_time
                    OR may_go_on(visits.end_date, visits.end_usable, moments.index_time::DATE)
                )
        ),
        NULL,
        'not in hospital at the index time'
    ) AS unfit
FROM moments
ASOF LEFT JOIN stays ON moments.subject_id = stays.subject_id AND moments.index_time >= stays.start_time
