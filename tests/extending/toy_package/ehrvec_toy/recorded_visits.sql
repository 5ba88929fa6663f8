SELECT
    'episodes' AS origin,
    person AS subject_id,
    NULL::BIGINT AS visit_id,
    began AS start_date,
    ended AS recorded_end,
    NULL::TIME AS start_time_of_day,
    NULL::TIME AS end_time_of_day,
    FALSE AS still_open,
    0 AS midnights_to_be_inpatient,
    TRUE AS of_known_kind,
    TRUE AS emergency,
    'WARD' AS admission_type,
    NULL::BIGINT AS visit_concept_id
FROM raw_episodes
