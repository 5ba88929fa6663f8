-- One row an unclassified visit that shares no day with a stay: were its concept inpatient, it would be one more stay.
SELECT
    visits.subject_id,
    visits.start_date,
    visits.visit_concept_id
FROM visits
WHERE
    visits.unclassified AND NOT EXISTS (
        SELECT 1 FROM visits AS admitted
        WHERE
            admitted.inpatient AND admitted.subject_id = visits.subject_id
            AND admitted.start_date <= visits.end_date AND admitted.end_date >= visits.start_date
    )
