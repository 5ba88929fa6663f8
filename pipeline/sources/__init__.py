"""Finding an extract's tables, and reading each once into typed, bucketed Parquet."""
