-- One row: whether the two extracts mean the same people by the same ids.
-- A patient is known by what the split hashes. A source key that several patients share identifies nobody.
WITH keys AS (
    SELECT
        earlier.subject_id <> later.subject_id AS has_moved
    FROM (
        SELECT source_key, min(subject_id) AS subject_id FROM previous_patients
        GROUP BY source_key
        HAVING count(*) = 1
    ) AS earlier
    INNER JOIN (
        SELECT source_key, min(subject_id) AS subject_id FROM patients
        GROUP BY source_key
        HAVING count(*) = 1
    ) AS later ON earlier.source_key = later.source_key
),

pairs AS (
    SELECT
        earlier.birth_date <> later.birth_date OR earlier.sex <> later.sex AS has_changed
    FROM previous_patients AS earlier
    INNER JOIN patients AS later
        ON
            if($key = 'source_key', earlier.source_key, earlier.subject_id::VARCHAR)
            = if($key = 'source_key', later.source_key, later.subject_id::VARCHAR)
)

SELECT
    (SELECT count(*) FROM pairs) AS in_both,
    (SELECT count(*) FILTER (WHERE has_changed) FROM pairs) AS changed,
    (SELECT count(*) FROM keys) AS keys_in_both,
    (SELECT count(*) FILTER (WHERE has_moved) FROM keys) AS moved
