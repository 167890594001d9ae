"""The steps from a study file to its report."""
