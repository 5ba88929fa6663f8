-- Visits that may be stays, by concept.
SELECT
    'possible' AS heading,
    visit_concept_id,
    count(*) AS row_count,
    count(DISTINCT subject_id) AS patients
FROM possible_stays
GROUP BY visit_concept_id
