-- One row a stay: its last day.
SELECT
    subject_id,
    end_date AS index_date,
    if(end_usable, NULL, 'the stay has no usable end') AS unfit
FROM stays
