-- One row: the stays that have ended, and those of them with no diagnosis.
SELECT
    count(*) AS stays,
    count(*) FILTER (WHERE coded.subject_id IS NULL) AS uncoded
FROM stays
LEFT JOIN (
    SELECT DISTINCT subject_id, stay_end FROM events
    WHERE kind = 'dx'
) AS coded ON stays.subject_id = coded.subject_id AND stays.end_date = coded.stay_end
WHERE stays.end_usable
