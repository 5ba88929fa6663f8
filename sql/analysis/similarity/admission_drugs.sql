-- One row a category of principal diagnosis and drug: the drug's summed weight in the treatment vectors of those days.
-- The weighted sum of drug vectors is then the sum of the patients' mean treatment vectors.
WITH given AS (
    SELECT
        admitted_days.token,
        admitted_days.patients,
        admitted_days.weight / (length(treatment_vectors.drugs) - treatment_vectors.unknown_drugs) AS weight,
        unnest(treatment_vectors.drugs) AS drug
    FROM admitted_days
    INNER JOIN treatment_vectors
        ON admitted_days.subject_id = treatment_vectors.subject_id AND admitted_days.day = treatment_vectors.day
),

summed AS (
    -- Decimals add up to the same in any order.
    SELECT token, patients, drug, sum(weight::DECIMAL(18, 12))::DOUBLE AS weight FROM given
    GROUP BY token, patients, drug
)

SELECT
    summed.token,
    coalesce(glossary.name, summed.token) AS name,
    summed.patients,
    list(summed.drug ORDER BY summed.drug) AS drugs,
    list(summed.weight ORDER BY summed.drug) AS weights
FROM summed
LEFT JOIN glossary ON summed.token = glossary.token
GROUP BY summed.token, glossary.name, summed.patients
ORDER BY summed.patients DESC, summed.token ASC
