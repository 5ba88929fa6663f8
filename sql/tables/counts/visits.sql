-- Visits by concept or admission type: all of them, those that count towards stays, and emergencies.
SELECT
    'by_type' AS heading,
    coalesce(visits.visit_concept_id::VARCHAR, visits.admission_type, 'not recorded') AS visit_type,
    measures.measure,
    count(*) AS row_count,
    count(DISTINCT visits.subject_id) AS patients
FROM written AS visits
INNER JOIN (VALUES ('visits'), ('inpatient'), ('emergency')) AS measures (measure)
    ON CASE measures.measure WHEN 'inpatient' THEN visits.inpatient WHEN 'emergency' THEN visits.emergency ELSE TRUE END
GROUP BY visit_type, measures.measure
