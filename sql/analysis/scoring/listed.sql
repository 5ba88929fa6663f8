-- The risk list. For a spreadsheet, its text is kept from running as a formula.
SELECT
    ranked.* REPLACE (
        if($for_spreadsheet, inert(ranked.source_id), ranked.source_id) AS source_id,
        if($for_spreadsheet, inert(ranked.source_key), ranked.source_key) AS source_key
    ),
    if($for_spreadsheet, inert(explained.reasons), explained.reasons) AS reasons,
    $synthetic AS synthetic_model
FROM ranked
LEFT JOIN explained ON ranked.rank = explained.rank
ORDER BY ranked.rank
