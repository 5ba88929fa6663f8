-- One row a row of prescriptions, with its dates under the names that both versions of MIMIC share here.
SELECT * RENAME (startdate AS started, enddate AS ended), NULL::TIME AS time_of_day FROM raw_prescriptions
