from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """An error that the user can correct. The CLI prints it without a traceback."""


def suggest_closest(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence with the closest match for `name`, or listing `valid_names`."""
    choices = list(valid_names)
    matches = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    return f"Did you mean {matches[0]!r}?" if matches else f"Choose from: {', '.join(choices)}."
