-- One row a billing code and the table that it is in.
SELECT DISTINCT
    origin,
    vocabulary,
    written,
    code
FROM billed
