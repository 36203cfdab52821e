"""DataFrames in, typed results out."""
