-- One row a row of condition_occurrence, procedure_occurrence or drug_exposure, by its standard concept.
-- Where that is 0, the source concept stands in if the concept table lists it in that table's domain.
WITH recorded AS (
    SELECT
        'condition_occurrence' AS origin,
        'dx' AS kind,
        'Condition' AS domain_id,
        person_id,
        visit_occurrence_id,
        nullif(condition_concept_id, 0) AS concept_id,
        condition_source_concept_id AS source_concept_id,
        condition_start_date AS recorded_on,
        -- 32902 is a primary diagnosis, and 32903 a primary discharge diagnosis.
        if(condition_status_concept_id IN (32902, 32903), 1, NULL)::SMALLINT AS diagnosis_rank
    FROM raw_condition_occurrence
    UNION ALL BY NAME
    SELECT
        'procedure_occurrence' AS origin,
        'px' AS kind,
        'Procedure' AS domain_id,
        person_id,
        visit_occurrence_id,
        nullif(procedure_concept_id, 0) AS concept_id,
        procedure_source_concept_id AS source_concept_id,
        procedure_date AS recorded_on
    FROM raw_procedure_occurrence
    UNION ALL BY NAME
    SELECT
        'drug_exposure' AS origin,
        'rx' AS kind,
        'Drug' AS domain_id,
        person_id,
        visit_occurrence_id,
        nullif(drug_concept_id, 0) AS concept_id,
        drug_source_concept_id AS source_concept_id,
        drug_exposure_start_date AS recorded_on,
        unless_midnight(drug_exposure_start_datetime) AS time_of_day,
        drug_exposure_end_date AS own_end,
        if(days_supply > 0, drug_exposure_start_date + least(days_supply, 36525)::INTEGER - 1, NULL) AS supply_end
    FROM raw_drug_exposure
),

stand_ins AS (
    SELECT
        concept_id,
        domain_id,
        min(coalesce(concept_token(vocabulary_id, concept_code), 'OMOP/' || concept_id)) AS token
    FROM raw_concept
    WHERE
        concept_id <> 0 AND concept_id IN (
            SELECT source_concept_id FROM recorded
            WHERE concept_id IS NULL
        )
    GROUP BY concept_id, domain_id
)

SELECT
    recorded.origin,
    recorded.person_id AS subject_id,
    recorded.visit_occurrence_id AS visit_id,
    recorded.kind,
    recorded.kind || '/' || coalesce('OMOP/' || recorded.concept_id, stand_ins.token) AS token,
    FALSE AS at_visit_end,
    recorded.recorded_on,
    recorded.time_of_day,
    coalesce(recorded.own_end, recorded.supply_end) AS recorded_end,
    recorded.diagnosis_rank,
    NULL::VARCHAR AS ndc,
    NULL::VARCHAR AS drug_type,
    concat_ws(
        '; ',
        if(recorded.concept_id IS NULL, 'no standard concept: the source concept stands in', NULL),
        if(recorded.own_end IS NULL AND recorded.supply_end IS NOT NULL, 'no end: taken from days_supply', NULL)
    ) AS repair
FROM recorded
LEFT JOIN stand_ins ON recorded.source_concept_id = stand_ins.concept_id AND recorded.domain_id = stand_ins.domain_id
