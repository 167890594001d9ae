"""The selection task: its analyses, declared results, report and comparison."""
