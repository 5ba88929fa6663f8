-- One row a sample: the Charlson, Elixhauser and LACE scores. Comorbidities are from the ICD diagnoses that are known
-- in the 365 days up to the index, and each counts once.
--
-- LACE is of the latest stay that has ended. It adds points for the nights of that stay (up to 7), for its being
-- unplanned (3), for comorbidity (5 from a score of 4), and for each day in the 180 before it on which an emergency
-- visit began (up to 4). The visit that led to the stay does not count.
WITH ranges AS (
    SELECT condition, vocabulary, string_split(codes, '-')[1] AS first_code, string_split(codes, '-')[-1] AS last_code
    FROM (
        SELECT condition, 'dx/ICD9' AS vocabulary, unnest(string_split(icd9, ' ')) AS codes FROM comorbidities
        UNION ALL
        SELECT condition, 'dx/ICD10' AS vocabulary, unnest(string_split(icd10, ' ')) AS codes FROM comorbidities
    )
),

-- ICD-10-CM has later codes such as C7A, which sort into a range and are no part of it.
meanings AS (
    SELECT DISTINCT recorded.token, ranges.condition
    FROM (
        SELECT DISTINCT token, split_part(token, '/', 3) AS code FROM events
        WHERE starts_with(token, 'dx/ICD')
    ) AS recorded
    INNER JOIN ranges
        ON
            left(recorded.code, 1) BETWEEN left(ranges.first_code, 1) AND left(ranges.last_code, 1)
            AND left(recorded.code, length(ranges.first_code)) BETWEEN ranges.first_code AND ranges.last_code
    WHERE
        starts_with(recorded.token, ranges.vocabulary)
        AND regexp_full_match(left(recorded.code, length(ranges.first_code)), '.\d+')
),

diagnosed AS (
    SELECT DISTINCT
        events.subject_id,
        events.known_at,
        is_discharge_code(events.kind, events.stay_end) AS with_discharge,
        meanings.condition
    FROM events
    INNER JOIN meanings ON events.token = meanings.token
),

held AS (
    SELECT DISTINCT samples.sample_id, diagnosed.condition
    FROM samples
    INNER JOIN diagnosed
        ON
            samples.subject_id = diagnosed.subject_id
            AND is_known(diagnosed.known_at, diagnosed.with_discharge, samples.index_time, $hide_discharge)
            AND diagnosed.known_at > samples.index_time - INTERVAL 365 DAY
),

weighted AS (
    SELECT
        held.sample_id,
        sum(comorbidities.charlson) AS charlson,
        sum(comorbidities.elixhauser) AS elixhauser,
        sum(comorbidities.lace) AS lace
    FROM held
    INNER JOIN comorbidities ON held.condition = comorbidities.condition
    LEFT JOIN held AS graver ON held.sample_id = graver.sample_id AND comorbidities.replaced_by = graver.condition
    WHERE graver.sample_id IS NULL
    GROUP BY held.sample_id
),

stay_points AS (
    SELECT
        stays.subject_id,
        stays.end_time,
        stays.end_date - stays.start_date AS nights,
        CASE WHEN nights >= 14 THEN 7 WHEN nights >= 7 THEN 5 ELSE least(nights, 4) END
        + if(stays.unplanned, 3, 0)
        + least(count(DISTINCT visits.start_date), 4) AS points
    FROM stays
    LEFT JOIN visits
        ON
            stays.subject_id = visits.subject_id AND visits.emergency
            AND visits.start_date >= stays.start_date - 180
            AND visits.end_date < stays.start_date - $emergency_lead_days
    GROUP BY stays.subject_id, stays.start_date, stays.end_date, stays.end_time, stays.unplanned
),

asked AS (
    SELECT
        sample_id,
        subject_id,
        if($hide_discharge AND is_whole_day(index_time), index_time - INTERVAL 1 DAY, index_time) AS ended_by
    FROM samples
)

SELECT
    asked.sample_id,
    coalesce(weighted.charlson, 0)::INTEGER AS charlson,
    coalesce(weighted.elixhauser, 0)::INTEGER AS elixhauser,
    (stay_points.points + if(weighted.lace >= 4, 5, coalesce(weighted.lace, 0)))::INTEGER AS lace
FROM asked
LEFT JOIN weighted ON asked.sample_id = weighted.sample_id
ASOF LEFT JOIN stay_points ON asked.subject_id = stay_points.subject_id AND asked.ended_by >= stay_points.end_time
