"""The analysis of writing studies. See docs/methods/writing.md."""
