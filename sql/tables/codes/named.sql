-- One row a recorded token, with its name: from the extract's dictionaries, then the vocabulary, or else its code.
WITH entries AS (
    SELECT token, min(name) AS name FROM dictionary
    GROUP BY token
)

SELECT
    used.token,
    used.kind,
    coalesce(entries.name, concepts.concept_name, regexp_replace(used.concept_key, '^[^/]*/', '')) AS name,
    used.row_count,
    category_names.name AS category_name,
    used.patients,
    used.training_patients
FROM used
LEFT JOIN entries ON used.token = entries.token
LEFT JOIN entries AS category_names ON category(used.token) = category_names.token
LEFT JOIN concepts ON used.token = concepts.token
