-- One row a row of prescriptions, with its dates under the names that both versions of MIMIC share here.
SELECT * RENAME (starttime AS started, stoptime AS ended, starttime__time AS time_of_day) FROM raw_prescriptions
