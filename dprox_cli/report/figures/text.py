"""Words for keys and values."""

from collections.abc import Sequence
from typing import Any

from ..console import number
from .runs import FILE, METHOD

LONGEST = 48


def literal(text: str) -> str:
    """A user's text, shortened in the middle, that Matplotlib will not take for mathematics."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 3]}…{text[-2 * LONGEST // 3 :]}"
    return text.replace("$", r"\$")


def value_text(key: str, value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e6:
        value = int(value)
    return literal(value.upper() if key == METHOD else number(value))


def caption(parameters: dict[str, Any], keys: Sequence[str]) -> str:
    """Methods and files need no key to be understood, and a method is named once."""
    return ", ".join(
        ("" if key in (METHOD, FILE) else f"{literal(key)} = ") + value_text(key, parameters[key])
        for key in keys
        if key in parameters and not (key == "algorithm.method" and METHOD in keys)
    )


def wrapped(text: str, width: int) -> str:
    """A caption broken only between its settings."""
    lines: list[str] = []
    for part in text.split(", "):
        if lines and len(lines[-1]) + len(part) + 2 <= width:
            lines[-1] += f", {part}"
        else:
            lines.append(part)
    return "\n".join(lines)
