-- One row a billing code as written and as cleaned, to tell whether its zeros were lost.
SELECT
    NULL::VARCHAR AS origin,
    NULL::VARCHAR AS vocabulary,
    NULL::VARCHAR AS written,
    NULL::VARCHAR AS code
WHERE FALSE
