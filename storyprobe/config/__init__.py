"""Study files and prompt templates."""
