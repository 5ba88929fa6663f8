-- One row a token or group that is not rare, with its name, commonest first.
SELECT
    spellings.spelling,
    min(spellings.name) AS name
FROM spellings
INNER JOIN codes ON spellings.token = codes.token
WHERE codes.patients >= $fewest
GROUP BY spellings.spelling
ORDER BY max(codes.patients) DESC, spellings.spelling ASC
