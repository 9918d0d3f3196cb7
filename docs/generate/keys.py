"""The keys of a spec, read from the pydantic models."""

from functools import cache
from inspect import cleandoc
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from dprox_cli.spec.fields import ArrayRef, FilePath, Table, listed
from dprox_cli.spec.schema import SECTIONS, TopLevel

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string"}
_TIGHTEST = {"ge": max, "gt": max, "min_length": max, "le": min, "lt": min, "max_length": min}


class Value(NamedTuple):
    """What a key takes."""

    type: str  # one of _SCALARS, or name, path, reference, list or table
    bounds: dict[str, float]
    names: tuple[str, ...] = ()
    item: "Value | None" = None  # of a list or a table
    or_single: bool = False  # one item may stand for the list


class Key(NamedTuple):
    name: str
    value: Value
    description: str
    required: bool
    default: Any


def keys(table: type[Table]) -> list[Key]:
    return [
        Key(
            field.alias or name,
            _value(field.annotation, field.metadata),
            field.description or "",
            field.is_required(),
            None if field.is_required() else field.default,
        )
        for name, field in table.model_fields.items()
    ]


@cache
def settings() -> dict[str, list[Key]]:
    """By dotted name: the key in each of the kinds that have it."""
    found = {key.name: [key] for key in keys(TopLevel)}
    for name, section in SECTIONS.items():
        for table in section.variants.values():
            for key in keys(table):
                found.setdefault(f"{name}.{key.name}", []).append(key)
    return found


def summary(table: type[Table]) -> str:
    return " ".join(cleandoc(table.__doc__ or "").split())


def _value(annotation: Any, metadata: list[Any]) -> Value:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _value(parts[0], [*parts[1:], *metadata])
    if origin in (Union, UnionType):
        (only,) = (part for part in parts if part is not NoneType)
        return _value(only, metadata)
    rules = [rule for each in metadata for rule in (each.metadata if isinstance(each, FieldInfo) else [each])]
    bounds = {
        name: tightest(found)
        for name, tightest in _TIGHTEST.items()
        if (found := [getattr(rule, name) for rule in rules if hasattr(rule, name)])
    }
    if origin is Literal:
        return Value("name", bounds, names=parts)
    if origin is list:
        or_single = any(getattr(rule, "func", None) is listed for rule in rules)
        return Value("list", bounds, item=_value(parts[0], []), or_single=or_single)
    if origin is dict:
        return Value("table", bounds, item=_value(parts[1], []))
    if annotation is ArrayRef:
        return Value("reference", bounds)
    return Value("path" if get_args(FilePath)[1] in rules else _SCALARS[annotation], bounds)
