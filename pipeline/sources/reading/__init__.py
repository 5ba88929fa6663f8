"""Finding a table's files, and reading them into typed Parquet."""
