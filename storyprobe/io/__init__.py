"""Reading users' tables, and importing and exporting data."""
