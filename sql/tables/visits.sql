-- One row a visit. An end that is missing, before the start or over 365 days after it is unusable, and the visit then
-- ends on its first day. One that is still open lasts at least until the day after its recorded end, so that nothing
-- of its end is known within the extract. An inpatient visit that starts after death is dropped.
-- A visit whose concept is of no known kind may be a stay if it spans two midnights or has no usable end. It is marked
-- as unclassified.
-- A MIMIC admission that is not of a planned type is an emergency, as most of MIMIC-IV's observation admissions are.
WITH judged AS (
    SELECT
        *,
        CASE
            WHEN recorded_end IS NULL THEN 'no end: ends on its first day'
            WHEN recorded_end < start_date THEN 'ends before it starts: ends on its first day'
            WHEN recorded_end - start_date > 365 THEN 'longer than 365 days: ends on its first day'
        END AS unusable,
        if(unusable IS NULL, recorded_end - start_date, 0)::INTEGER AS midnights,
        coalesce(unusable, if(still_open, 'still open: its end is no discharge', NULL)) AS repaired,
        start_date + midnights + (still_open AND unusable IS NULL)::INTEGER AS end_date,
        coalesce(list_contains($other_concepts::BIGINT[], visit_concept_id), FALSE) AS listed_as_other,
        coalesce(list_contains($inpatient_concepts::BIGINT[], visit_concept_id), FALSE) AS listed_as_inpatient,
        CASE
            WHEN listed_as_other THEN FALSE
            WHEN listed_as_inpatient THEN visit_concept_id <> 0 OR midnights >= 2
            ELSE coalesce(midnights >= midnights_to_be_inpatient, FALSE)
        END AS inpatient,
        row_number() OVER (
            PARTITION BY subject_id, visit_id, start_date, recorded_end, visit_concept_id, admission_type
            ORDER BY start_time_of_day, end_time_of_day
        ) > 1 AS repeated,
        start_date < max(start_date) OVER (PARTITION BY subject_id, visit_id) AND visit_id IS NOT NULL AS superseded
    FROM recorded_visits
)

SELECT
    judged.subject_id,
    judged.start_date,
    judged.end_date,
    moment(judged.start_date, judged.start_time_of_day) AS start_time,
    greatest(start_time, moment(judged.end_date, if(judged.repaired IS NULL, judged.end_time_of_day, NULL)))
        AS end_time,
    judged.visit_id,
    judged.repaired IS NULL AS end_usable,
    judged.still_open AND judged.unusable IS NULL AS still_open,
    judged.inpatient,
    (judged.midnights >= 2 OR judged.unusable IS NOT NULL)
    AND NOT (judged.inpatient OR judged.of_known_kind OR judged.listed_as_inpatient OR judged.listed_as_other)
        AS unclassified,
    coalesce(
        judged.emergency,
        NOT list_contains($planned_admission_types::VARCHAR[], upper(coalesce(judged.admission_type, '')))
    ) AS emergency,
    judged.admission_type,
    judged.visit_concept_id,
    judged.origin,
    CASE
        WHEN patients.subject_id IS NULL THEN 'unknown patient'
        WHEN judged.start_date IS NULL THEN 'no start'
        WHEN judged.repeated THEN 'listed twice'
        WHEN judged.superseded THEN 'its id is also on a later visit'
        WHEN judged.inpatient AND judged.start_date > patients.death_date THEN 'inpatient, and starts after death'
    END AS dropped,
    judged.repaired
FROM judged
LEFT JOIN patients ON judged.subject_id = patients.subject_id
