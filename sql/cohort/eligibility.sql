-- One row an index date, with the first reason, if any, why it is no sample. Nothing here looks past the index date.
SELECT
    sample_id_of(index_dates.subject_id, index_dates.index_date) AS sample_id,
    index_dates.subject_id,
    index_dates.index_date,
    completed_years(patients.birth_date, index_dates.index_date) AS age,
    patients.sex,
    EXISTS(
        SELECT 1 FROM stays
        WHERE
            stays.subject_id = index_dates.subject_id
            AND index_dates.index_date - stays.end_date BETWEEN 1 AND $window_days * $window_count - 1
    ) AS prior_stay,
    CASE
        WHEN patients.subject_id IS NULL THEN 'unknown patient'
        WHEN index_dates.unfit IS NOT NULL THEN index_dates.unfit
        WHEN age < $minimum_age OR index_dates.index_date < patients.birth_date THEN 'under the minimum age'
        WHEN age > 120 THEN 'over 120 years old'
        WHEN patients.death_date <= index_dates.index_date THEN 'died on or before the index date'
    END AS ineligible
FROM index_dates
LEFT JOIN patients ON index_dates.subject_id = patients.subject_id
