-- One row a sample on which the models are measured.
SELECT * FROM described_samples
WHERE is_tested(split, fold)
