"""Clients for model providers. They parse errors and token usage, but not the generated text."""
