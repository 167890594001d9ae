"""Task implementations. Each task also has a directory in the analysis and dbt projects."""
