"""A task of three steps: one model drafts, another edits, and the first signs."""
