# Death in hospital, predicted 24 hours into an unplanned stay from that day's orders. For MIMIC-IV.
task:
  name: hospital_mortality
  exclude:
    - {name: a planned admission, admission_types: [ELECTIVE, SURGICAL SAME DAY ADMISSION]}
  window_hours: 12
  window_count: 3
split: {folds: 5}
models: {fit: [patient2vec, lr, boosting, charlson]}
