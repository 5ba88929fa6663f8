-- One row a stay, or outside a stay a patient-day: its distinct codes, all of which are known on `known_on`.
SELECT
    subject_id,
    coalesce(stay_end, known_on) AS known_on,
    list_sort(list_distinct(list(token))) AS codes
FROM tokens
GROUP BY subject_id, coalesce(stay_end, known_on)
