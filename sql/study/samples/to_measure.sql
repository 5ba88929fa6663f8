-- The eligible samples, whose windows are measured only if the task leaves out the busiest.
SELECT * FROM eligibility
WHERE ineligible IS NULL AND $busiest_window_quantile::DOUBLE IS NOT NULL
