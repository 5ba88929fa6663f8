# A hospital stay within two years of starting a statin, in new users. For OMOP.
task:
  name: hospital stay after a new statin
  index: first_code
  # With concept_ancestor, rx/OMOP/1539403+ stands for every product with simvastatin.
  index_codes: [rx/OMOP/1539411, rx/OMOP/1539464, rx/OMOP/1545959]
  washout_days: 365
  outcome: stay
  horizon_days: 730
split: {folds: 5}
models: {fit: [patient2vec, lr, utilisation]}
