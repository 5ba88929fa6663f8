-- One row a row of visit_occurrence. A concept counts as each of its ancestors does.
-- A visit of the type 32220, still a patient, ends on the day of the extraction and not at a discharge.
WITH listed AS (
    -- Inpatient visit, emergency room and inpatient, inpatient hospital, rehabilitation, hospice and psychiatric
    -- facility, and intensive care.
    SELECT 'inpatient' AS kind, unnest([9201, 262, 8717, 8920, 38004311, 8971, 32037]) AS concept_id
    UNION ALL
    -- Emergency room visit, emergency room and inpatient, and hospital emergency room.
    SELECT 'emergency' AS kind, unnest([9203, 262, 8870]) AS concept_id
    UNION ALL
    -- Outpatient, outpatient hospital, office, clinic, home, pharmacy, laboratory, ambulance, telehealth,
    -- non-hospital institution, nursing facility and skilled nursing facility.
    SELECT
        'other' AS kind,
        unnest([9202, 8756, 581477, 38004207, 581476, 581458, 32036, 581478, 5083, 42898160, 8676, 8863]) AS concept_id
),

kinds AS (
    SELECT concept_id, list(kind) AS kinds
    FROM (
        SELECT kind, concept_id FROM listed
        UNION
        SELECT listed.kind, ancestry.descendant_concept_id
        FROM listed
        INNER JOIN raw_concept_ancestor AS ancestry ON listed.concept_id = ancestry.ancestor_concept_id
    )
    GROUP BY concept_id
)

SELECT
    'visit_occurrence' AS origin,
    visits.person_id AS subject_id,
    visits.visit_occurrence_id AS visit_id,
    visits.visit_start_date AS start_date,
    visits.visit_end_date AS recorded_end,
    unless_midnight(visits.visit_start_datetime) AS start_time_of_day,
    unless_midnight(visits.visit_end_datetime) AS end_time_of_day,
    coalesce(visits.visit_type_concept_id = 32220, FALSE) AS still_open,
    CASE
        WHEN list_contains(kinds.kinds, 'inpatient') THEN 0
        -- Some conversions write whole admissions as an emergency, observation room or ambulatory surgery.
        WHEN list_contains(kinds.kinds, 'emergency') OR visits.visit_concept_id IN (581385, 8883) THEN 2
    END AS midnights_to_be_inpatient,
    kinds.kinds IS NOT NULL AS of_known_kind,
    coalesce(list_contains(kinds.kinds, 'emergency'), FALSE) AS emergency,
    NULL::VARCHAR AS admission_type,
    coalesce(visits.visit_concept_id, 0) AS visit_concept_id
FROM raw_visit_occurrence AS visits
LEFT JOIN kinds ON visits.visit_concept_id = kinds.concept_id
