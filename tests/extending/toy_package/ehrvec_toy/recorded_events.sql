SELECT
    'episode codes' AS origin,
    person AS subject_id,
    NULL::BIGINT AS visit_id,
    'dx' AS kind,
    'dx/ICD10CM/' || unnest(string_split(icd10, ' ')) AS token,
    FALSE AS at_visit_end,
    ended AS recorded_on,
    NULL::TIME AS time_of_day,
    NULL::DATE AS recorded_end,
    NULL::SMALLINT AS diagnosis_rank,
    NULL::VARCHAR AS ndc,
    NULL::VARCHAR AS drug_type,
    NULL::VARCHAR AS repair
FROM raw_episodes
