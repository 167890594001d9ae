"""The similarity task: its analyses, declared results, report and comparison."""
