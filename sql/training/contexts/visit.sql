-- One row a visit context, as the visit embedding sees it.
SELECT
    subject_id,
    known_on AS day,
    known_on,
    codes
FROM visit_contexts
