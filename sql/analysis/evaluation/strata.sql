-- One row a sample and column of the table of characteristics: its own side and all sides, its own outcome and both.
SELECT
    described_samples.*,
    sides.side,
    outcomes.outcome
FROM described_samples
CROSS JOIN unnest(['all', described_samples.split]) AS sides (side)
CROSS JOIN unnest(['all', if(described_samples.label, 'positive', 'negative')]) AS outcomes (outcome)
