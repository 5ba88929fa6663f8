-- One row a recorded diagnosis, procedure or drug.
SELECT
    -- The raw table that the row is counted under.
    NULL::VARCHAR AS origin,
    NULL::BIGINT AS subject_id,
    NULL::BIGINT AS visit_id,
    -- dx, px or rx.
    NULL::VARCHAR AS kind,
    -- kind/vocabulary/code.
    NULL::VARCHAR AS token,
    -- It has no date of its own, and is known when its visit ends.
    NULL::BOOLEAN AS at_visit_end,
    NULL::DATE AS recorded_on,
    -- Of a drug's start, where it is known.
    NULL::TIME AS time_of_day,
    NULL::DATE AS recorded_end,
    -- 1 for a principal diagnosis.
    NULL::SMALLINT AS diagnosis_rank,
    NULL::VARCHAR AS ndc,
    NULL::VARCHAR AS drug_type,
    NULL::VARCHAR AS repair
WHERE FALSE
