-- One row an index event, with the first reason, if any, why it is no sample. Nothing here looks past the index time.
-- Washout counts from the start of the observation period that holds the index.
SELECT
    indexes.sample_id,
    indexes.subject_id,
    indexes.index_date,
    indexes.index_time,
    completed_years(patients.birth_date, indexes.index_date) AS age,
    patients.sex,
    EXISTS(
        SELECT 1 FROM stays
        WHERE
            stays.subject_id = indexes.subject_id AND stays.end_date < indexes.index_date
            AND stays.end_time > indexes.index_time - to_hours($window_hours * $window_count)
    ) AS prior_stay,
    indexes.covariates,
    indexes.stay_end,
    indexes.stay_end_unknown,
    CASE
        WHEN patients.subject_id IS NULL THEN 'unknown patient'
        WHEN indexes.unfit IS NOT NULL THEN indexes.unfit
        WHEN age < $minimum_age OR indexes.index_date < patients.birth_date THEN 'under the minimum age'
        WHEN age > 120 THEN 'over 120 years old'
        WHEN patients.death_time <= indexes.index_time THEN 'died on or before the index date'
        WHEN
            $washout_days > 0 AND NOT EXISTS (
                SELECT 1 FROM observation_periods AS periods
                WHERE
                    periods.subject_id = indexes.subject_id
                    AND indexes.index_date - greatest(periods.start_date, $data_start::DATE) >= $washout_days
                    AND indexes.index_date - periods.end_date <= $observed_after_days
            )
            THEN 'observed for less than the washout'
        ELSE failed_criteria.reason
    END AS ineligible
FROM indexes
LEFT JOIN patients ON indexes.subject_id = patients.subject_id
LEFT JOIN failed_criteria ON indexes.sample_id = failed_criteria.sample_id
