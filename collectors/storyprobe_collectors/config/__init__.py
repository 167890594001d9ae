"""The settings of a study file that apply to every task."""
