-- One row a stay: its last day.
SELECT
    subject_id,
    day_end(end_date) AS index_time,
    if(end_usable, NULL, 'the stay has no usable end') AS unfit
FROM stays
