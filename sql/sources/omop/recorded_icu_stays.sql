-- One row a visit, or a part of one, in intensive care (32037) or a critical care facility (581379).
WITH listed AS (
    SELECT
        person_id,
        visit_detail_concept_id AS concept_id,
        visit_detail_start_date AS start_date,
        visit_detail_start_datetime AS time_of_day
    FROM raw_visit_detail
    UNION ALL
    SELECT person_id, visit_concept_id, visit_start_date, visit_start_datetime FROM raw_visit_occurrence
)

SELECT
    person_id AS subject_id,
    moment(start_date, unless_midnight(time_of_day)) AS start_time
FROM listed
WHERE concept_id IN (32037, 581379)
