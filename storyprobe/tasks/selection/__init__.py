"""The selection task: a model chooses among narrative constraints."""
