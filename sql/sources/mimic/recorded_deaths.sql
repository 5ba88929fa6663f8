-- One row an admission that ended in death. The date in the patient table is read with that table.
SELECT
    subject_id,
    coalesce(deathtime, dischtime) AS death_date,
    deathtime__time AS time_of_day,
    deathtime IS NULL AS by_discharge
FROM raw_admissions
WHERE deathtime IS NOT NULL OR hospital_expire_flag = 1
