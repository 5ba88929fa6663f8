-- One row a kind of code and a vocabulary in which it is recorded, with its share of that kind's rows.
SELECT
    kind || '/' || split_part(token, '/', 2) AS vocabulary,
    sum(row_count) / sum(sum(row_count)) OVER (PARTITION BY kind) AS share
FROM codes
GROUP BY kind, vocabulary
ORDER BY vocabulary
