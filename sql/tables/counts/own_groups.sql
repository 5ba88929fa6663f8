-- Entries of the user's own groups that match a recorded code, and those that match none.
SELECT
    'own_groups' AS heading,
    if(
        own.token IN (SELECT token FROM written)
        OR ends_with(
            own.token, '*') AND EXISTS (
            SELECT 1 FROM written
            WHERE fits(written.token, own.token)
        ),
        'matched',
        'unmatched'
    ) AS label,
    count(*) AS row_count,
    count(*) AS patients
FROM raw_own_groups AS own
GROUP BY label
