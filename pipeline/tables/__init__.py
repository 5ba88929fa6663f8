"""The stages that are SQL: the common tables, names and groups for codes, contexts, and the cohort with its windows."""
