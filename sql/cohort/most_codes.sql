-- One row: the task's quantile of codes a window, over the non-empty windows of training patients.
SELECT quantile_disc(window_sizes.codes, $busiest_window_quantile) AS most_codes
FROM window_sizes
INNER JOIN samples ON window_sizes.sample_id = samples.sample_id
INNER JOIN splits ON samples.subject_id = splits.subject_id
WHERE splits.split = 'train' AND coalesce(samples.index_date <= splits.learn_until, TRUE)
