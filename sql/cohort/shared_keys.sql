-- One row: whether over 5% of patients have another's key, as when the keys have been blanked with one word.
SELECT count(DISTINCT source_key) < 0.95 * count(*) AS shared FROM patients
