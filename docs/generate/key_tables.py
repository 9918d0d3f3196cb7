"""Keys in words: their types, ranges and defaults."""

import json
import math
from typing import Any

from .keys import Key, Value
from .page import Entries, literals

_NOUNS = {"string": "text", "reference": "array reference"}
_RELATIONS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def key_table(keys: list[Key]) -> list[Entries]:
    """No table at all if there are no keys."""
    rows: list[tuple[str, ...]] = [(f"`{key.name}`", _type(key.value), _default(key), key.description) for key in keys]
    return [Entries(("Key", "Type", "Default", "Meaning"), rows)] if rows else []


def number(value: float) -> str:
    """Exact, and short where the number is round."""
    digits, _, exponent = f"{value:g}".partition("e")
    if exponent and float(f"{value:g}") == value:
        return f"{digits}e{int(exponent)}"
    if value == int(value) and value > 2**53 and math.log2(value).is_integer():
        return f"2^{int(math.log2(value))}"
    return f"{int(value):,}" if value == int(value) else repr(value)


def span(bounds: dict[str, float]) -> str:
    if {"ge", "le"} <= bounds.keys():
        return f"{number(bounds['ge'])} to {number(bounds['le'])}"
    return " and ".join(f"{words} {number(bounds[name])}" for name, words in _RELATIONS.items() if name in bounds)


def _type(value: Value) -> str:
    if value.names:
        return literals(value.names, "or")
    if value.item is None:
        return ", ".join(filter(None, [_NOUNS.get(value.type, value.type), span(value.bounds)]))
    whole = " of ".join(filter(None, [value.type, _length(value.bounds)]))
    return f"{_type(value.item)}; or a {whole}" if value.or_single else f"{whole} (each: {_type(value.item)})"


def _length(bounds: dict[str, float]) -> str:
    least, most = bounds.get("min_length", 0), bounds.get("max_length")
    if most is None:
        return f"{least} or more" if least else ""
    return f"{most}" if least == most else f"{least} to {most}"


def _default(key: Key) -> str:
    if key.default is None:
        return "none (required)" if key.required else ""
    return f"`{_toml(key.default[0] if key.value.or_single and len(key.default) == 1 else key.default)}`"


def _toml(value: Any) -> str:
    return repr(value) if isinstance(value, float) else json.dumps(value)
