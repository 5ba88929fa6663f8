-- The codes whose share of patients changed most, of those that are not rare in both extracts.
SELECT
    token,
    name,
    patients_before,
    patients_now
FROM paired_codes
WHERE
    greatest(patients_before, patients_now) >= $fewest
    AND patients_now * $everyone_before::BIGINT <> patients_before * $everyone_now::BIGINT
ORDER BY abs(patients_now * $everyone_before::BIGINT - patients_before * $everyone_now::BIGINT) DESC, token ASC
LIMIT $listed
