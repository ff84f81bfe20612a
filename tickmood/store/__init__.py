"""Delta tables of parquet, the catalog and the shelf of models."""
