-- One row a stay, or outside a stay a patient-day: its distinct codes, all of which are known on `known_on`.
SELECT
    subject_id,
    known_on,
    list_sort(list(token)) AS codes
FROM (SELECT DISTINCT subject_id, coalesce(stay_end, known_on) AS known_on, token FROM tokens)
GROUP BY subject_id, known_on
