"""SQL views, filters and the DuckDB sandbox."""
