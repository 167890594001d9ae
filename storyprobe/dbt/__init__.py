"""Running dbt, on the built-in project and on the user's."""
