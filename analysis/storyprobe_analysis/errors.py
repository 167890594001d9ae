class AnalysisError(Exception):
    """An error that the user can fix. The CLI prints it without a traceback."""
