-- One row a visit. An end that is missing, before the start or over 365 days after it is unusable, and the visit then
-- ends on its first day. An inpatient visit that starts after death is dropped.
WITH judged AS (
    SELECT
        *,
        CASE
            WHEN recorded_end IS NULL THEN 'no end: ends on its first day'
            WHEN recorded_end < start_date THEN 'ends before it starts: ends on its first day'
            WHEN recorded_end - start_date > 365 THEN 'longer than 365 days: ends on its first day'
        END AS repaired,
        if(repaired IS NULL, recorded_end, start_date) AS end_date,
        coalesce(end_date - start_date >= midnights_to_be_inpatient, FALSE) AS inpatient,
        row_number() OVER (
            PARTITION BY subject_id, visit_id, start_date, recorded_end, visit_concept_id, admission_type
        ) > 1 AS repeated,
        start_date < max(start_date) OVER (PARTITION BY subject_id, visit_id) AND visit_id IS NOT NULL AS superseded
    FROM recorded_visits
)

SELECT
    judged.subject_id,
    judged.start_date,
    judged.end_date,
    judged.visit_id,
    judged.repaired IS NULL AS end_usable,
    judged.inpatient,
    judged.emergency,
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
