"""Prices, cost estimates and the spending cap."""
