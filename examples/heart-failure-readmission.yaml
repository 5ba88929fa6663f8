# Unplanned readmission within 30 days of a stay with heart failure, against LACE. For MIMIC-III or MIMIC-IV.
task:
  name: unplanned readmission after heart failure
  index: stay_end
  include:
    - {name: heart failure, codes: [dx/ICD9CM/428*, dx/ICD10CM/I50*], within: index_stay}
  outcome: unplanned_stay
  horizon_days: 30
split: {folds: 5}
models: {fit: [patient2vec, lr, boosting, lace]}
