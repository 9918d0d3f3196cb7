"""Completion for bash."""

import shlex
import textwrap
from collections.abc import Iterable

from ..commands import Command, Parameter
from .settings import Setting, offered
from .template import filled


def script(main: Command) -> str:
    settings = offered()
    keys = textwrap.wrap(" ".join(f"{setting.key}=" for setting in settings), 100, break_on_hyphens=False)
    words = [f":-*) {_flags(main)} ;;", f":*) {_offer(command.name for command in main.commands)} ;;"]
    for command in main.commands:
        words.append(f"{command.name}:-*) {_flags(command)} ;;")
        words += [f"{command.name}:*) {_action(argument)} ;;" for argument in command.arguments[-1:]]
    return filled(
        "bash",
        keys=" \\\n".join(keys).splitlines(),
        values=[f"{each.key}) {_values(each)} ;;" for each in settings if each.choices or each.is_path],
        option_values=[
            f"{' | '.join(f'{command.name}:{flag}' for flag in option.flags)}) {_action(option)} ;;"
            for command in main.commands
            for option in command.options
            if option.metavar
        ],
        words=words,
    )


def _offer(words: Iterable[str]) -> str:
    return shlex.join(["_dprox_offer", *words])


def _flags(command: Command) -> str:
    return _offer(flag for option in command.options for flag in option.flags)


def _values(taker: Parameter | Setting) -> str:
    return _offer(taker.choices) if taker.choices else "_dprox_files" if taker.is_path else ":"


def _action(parameter: Parameter) -> str:
    return "_dprox_setting" if parameter.is_setting else _values(parameter)
