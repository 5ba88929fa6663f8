-- One row a sample and column of the table of characteristics: its own split and all splits, its own outcome and both.
SELECT
    described_samples.*,
    shown_splits.shown_split,
    outcomes.outcome
FROM described_samples
CROSS JOIN unnest(['all', described_samples.split]) AS shown_splits (shown_split)
CROSS JOIN unnest(['all', if(described_samples.label, 'positive', 'negative')]) AS outcomes (outcome)
