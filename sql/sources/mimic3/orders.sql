-- One row a row of prescriptions, with its dates under the names that both versions of MIMIC share here.
SELECT * RENAME (startdate AS started, enddate AS ended) FROM raw_prescriptions
