-- The codes whose share of patients changed most, of those that enough patients gained or lost.
-- Otherwise, after a small correction, the list would be the record of the few patients who were added.
SELECT
    token,
    name,
    patients_before,
    patients_now
FROM paired_codes
WHERE
    abs(patients_now - patients_before) >= $fewest
    AND patients_now * $everyone_before::BIGINT <> patients_before * $everyone_now::BIGINT
ORDER BY abs(patients_now * $everyone_before::BIGINT - patients_before * $everyone_now::BIGINT) DESC, token ASC
LIMIT $listed
