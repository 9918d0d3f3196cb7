"""The command line, read from the Typer app."""

from enum import Enum
from inspect import cleandoc
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from typer.main import get_command

from dprox_cli.cli.app import app
from dprox_cli.spec.bundled import bundled_specs


class Parameter(NamedTuple):
    flags: tuple[str, ...]  # short ones first; none for an argument
    metavar: str  # empty for a switch
    help: str
    required: bool
    repeats: bool
    default: Any
    low: float | None
    high: float | None
    choices: tuple[str, ...]
    is_path: bool

    @property
    def is_setting(self) -> bool:
        return self.metavar == "KEY=VALUE"


class Command(NamedTuple):
    name: str
    paragraphs: list[str]
    examples: list[str]
    arguments: list[Parameter]
    options: list[Parameter]
    commands: list["Command"]

    @property
    def summary(self) -> str:
        return self.paragraphs[0].removesuffix(".")


def program() -> Command:
    return _command("dprox", get_command(app), None)


def _command(name: str, command: Any, parent: Any) -> Command:
    context = command.context_class(command, parent=parent, **command.context_settings)
    hints = get_type_hints(command.callback)
    parameters = [_parameter(name, raw, hints.get(raw.name)) for raw in command.get_params(context) if not raw.hidden]
    inner = getattr(command, "commands", {})
    return Command(
        name,
        [" ".join(part.replace("\b", "").split()) for part in cleandoc(command.help).split("\n\n")],
        [line.strip() for line in (command.epilog or "").partition("Examples:\n")[2].splitlines()],
        [parameter for parameter in parameters if not parameter.flags],
        [parameter for parameter in parameters if parameter.flags],
        [_command(word, each, context) for word, each in inner.items() if not each.hidden],
    )


def _parameter(command: str, raw: Any, hint: Any) -> Parameter:
    is_option = raw.param_type_name == "option"
    metavar = "" if is_option and raw.is_flag else (raw.metavar or raw.name.upper()).strip("[].")
    return Parameter(
        flags=tuple(sorted([*raw.opts, *raw.secondary_opts], key=len)) if is_option else (),
        metavar=metavar,
        help=raw.help or "",
        required=raw.required,
        repeats=raw.multiple or raw.nargs == -1,
        default=getattr(raw.default, "value", raw.default) if metavar and raw.show_default else None,
        low=raw.min,
        high=raw.max,
        choices=tuple(bundled_specs()) if (command, metavar) == ("init", "NAME") else _choices(hint),
        is_path=metavar in ("SPEC", "FILE") or Path in _parts(hint),
    )


def _parts(hint: Any) -> list[Any]:
    return [hint, *(part for inner in get_args(hint) for part in _parts(inner))]


def _choices(hint: Any) -> tuple[str, ...]:
    for part in _parts(hint):
        if get_origin(part) is Literal:
            return tuple(map(str, get_args(part)))
        if isinstance(part, type) and issubclass(part, Enum):
            return tuple(str(member.value) for member in part)
    return ()
