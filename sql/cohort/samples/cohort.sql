-- The samples whose windows are made.
SELECT * FROM cohort
