-- The eligible samples, before any is left out for what comes after its index date.
SELECT * FROM eligibility
WHERE ineligible IS NULL
