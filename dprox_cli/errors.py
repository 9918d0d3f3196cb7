"""Errors that reach the user as one message and an exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class Failure(Exception):
    """Work could not be finished."""

    exit_status = 1


class InputError(Failure):
    """The command line, the spec or the data is wrong."""

    exit_status = 2


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows a complaint about an unknown `word`."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lowercase, n=1):
        return f"Did you mean '{by_lowercase[close[0]]}'?"
    names = list(by_lowercase.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
