-- One row a kind of code: its rows in each extract, and the total variation distance between the two mixes of codes,
-- which is the share of rows that would have to change their code to make the mixes equal.
-- Rare codes are pooled, since they come and go by chance. The patients are the commonest code's, a lower bound.
WITH pooled AS (
    SELECT
        kind,
        sum(rows_before) AS rows_before,
        sum(rows_now) AS rows_now,
        max(patients_before) AS patients_before,
        max(patients_now) AS patients_now
    FROM paired_codes
    GROUP BY kind, if(greatest(paired_codes.patients_before, paired_codes.patients_now) >= $fewest, token, NULL)
),

shares AS (
    SELECT
        *,
        rows_before / nullif(sum(rows_before) OVER (PARTITION BY kind), 0) AS share_before,
        rows_now / nullif(sum(rows_now) OVER (PARTITION BY kind), 0) AS share_now
    FROM pooled
)

SELECT
    kind,
    sum(rows_before)::BIGINT AS rows_before,
    max(patients_before) AS patients_before,
    sum(rows_now)::BIGINT AS rows_now,
    max(patients_now) AS patients_now,
    round(sum(abs(share_now - share_before)) / 2, 9) AS distance
FROM shares
GROUP BY kind
ORDER BY kind
