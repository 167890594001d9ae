"""Sends a plan's requests and journals the responses. Start reading at collector.py."""
