"""Sends a plan's requests to model providers and stores the raw responses. Task-independent."""
