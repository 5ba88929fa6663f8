-- One row a sample: what describes it in the table of characteristics, and places it in subgroups.
-- Its codes are the distinct ones that the models see, so those too rare for the vocabulary do not count.
SELECT
    cohort.sample_id,
    cohort.subject_id,
    cohort.split,
    cohort.fold,
    cohort.label,
    cohort.age,
    CASE
        WHEN cohort.age < 45 THEN 'under 45'
        WHEN cohort.age < 65 THEN '45 to 64'
        WHEN cohort.age < 75 THEN '65 to 74'
        WHEN cohort.age < 85 THEN '75 to 84'
        ELSE '85 and over'
    END AS age_band,
    cohort.sex,
    patients.race,
    cohort.prior_stay,
    if(cohort.prior_outcome, 'yes', if(NOT cohort.prior_outcome, 'no', NULL)) AS prior_outcome,
    cohort.follow_up_ends_early,
    len(list_distinct(features.codes)) AS codes
FROM cohort
INNER JOIN patients ON cohort.subject_id = patients.subject_id
INNER JOIN features ON cohort.sample_id = features.sample_id
