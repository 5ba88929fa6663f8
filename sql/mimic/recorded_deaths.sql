-- One row an admission that ended in death. The date in the patient table is read with that table.
SELECT
    subject_id,
    deathtime AS death_date
FROM raw_admissions
WHERE deathtime IS NOT NULL
