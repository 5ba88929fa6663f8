-- One row a row of visit_occurrence.
-- Inpatient: 9201 inpatient visit, 262 emergency room and inpatient, 8717 inpatient hospital, 8920 inpatient
-- rehabilitation, 38004311 inpatient hospice, and whatever descends from one of them.
-- Inpatient from two midnights: 9203 emergency room visit, 8870 hospital emergency room, 581385 observation room and
-- 8883 ambulatory surgical center, as which some conversions write whole admissions.
WITH inpatient AS (
    SELECT unnest([9201, 262, 8717, 8920, 38004311]) AS concept_id
    UNION
    SELECT descendant_concept_id FROM raw_concept_ancestor
    WHERE ancestor_concept_id IN (9201, 262, 8717, 8920, 38004311)
),

emergency AS (
    SELECT unnest([9203, 262, 8870]) AS concept_id
    UNION
    SELECT descendant_concept_id FROM raw_concept_ancestor
    WHERE ancestor_concept_id IN (9203, 262, 8870)
)

SELECT
    'visit_occurrence' AS origin,
    visit_occurrence.person_id AS subject_id,
    visit_occurrence.visit_occurrence_id AS visit_id,
    visit_occurrence.visit_start_date AS start_date,
    visit_occurrence.visit_end_date AS recorded_end,
    CASE
        WHEN inpatient.concept_id IS NOT NULL THEN 0
        WHEN visit_occurrence.visit_concept_id IN (9203, 8870, 581385, 8883) THEN 2
    END AS midnights_to_be_inpatient,
    emergency.concept_id IS NOT NULL AS emergency,
    NULL::VARCHAR AS admission_type,
    visit_occurrence.visit_concept_id
FROM raw_visit_occurrence AS visit_occurrence
LEFT JOIN inpatient ON visit_occurrence.visit_concept_id = inpatient.concept_id
LEFT JOIN emergency ON visit_occurrence.visit_concept_id = emergency.concept_id
