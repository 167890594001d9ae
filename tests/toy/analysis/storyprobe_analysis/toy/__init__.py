"""The toy task's results."""
