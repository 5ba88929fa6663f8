-- One row a token of either extract, with its use in both.
SELECT
    coalesce(codes.token, previous_codes.token) AS token,
    coalesce(codes.kind, previous_codes.kind) AS kind,
    coalesce(codes.name, previous_codes.name) AS name,
    coalesce(previous_codes.row_count, 0) AS rows_before,
    coalesce(codes.row_count, 0) AS rows_now,
    coalesce(previous_codes.patients, 0) AS patients_before,
    coalesce(codes.patients, 0) AS patients_now
FROM codes
FULL JOIN previous_codes ON codes.token = previous_codes.token
