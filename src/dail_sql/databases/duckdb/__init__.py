"""The DuckDB backend, for database files and data files."""
