"""The similarity task: judges select which of two stories is more similar to an anchor."""
