"""Completion for zsh."""

import re
from shlex import join, quote

from ..commands import Command, Parameter
from .settings import offered
from .template import filled


def script(main: Command) -> str:
    settings = offered()
    return filled(
        "zsh",
        keys=[quote(f"{each.key}:{each.description}".removesuffix(":")) for each in settings],
        values=[
            f"{each.key}) {f'_wanted values expl value compadd {join(each.choices)}' if each.choices else '_files'} ;;"
            for each in settings
            if each.choices or each.is_path
        ],
        commands=[quote(f"{command.name}:{command.summary}") for command in main.commands],
        options=[f"{quote(spec)} \\" for spec in _specs(main)],
        arguments=[line for command in main.commands for line in _branch(command)],
    )


def _branch(command: Command) -> list[str]:
    specs = [f"        {quote(spec)} \\" for spec in _specs(command)]
    return [f"argument:{command.name})", "    _arguments -S \\", *specs, "        && result=0 ;;"]


def _specs(command: Command) -> list[str]:
    options = [_option(option, flag) for option in command.options for flag in option.flags]
    return options + [("*" if each.repeats else "") + _value(each) for each in command.arguments]


def _option(option: Parameter, flag: str) -> str:
    exclusion = "*" if option.repeats else f"({' '.join(option.flags)})"
    description = re.sub(r"[][\\:]", r"\\\g<0>", re.sub(r"(?<!\.)\.$", "", option.help))
    if not option.metavar:
        return f"{exclusion}{flag}[{description}]"
    return f"{exclusion}{flag}{'=' if flag.startswith('--') else '+'}[{description}]{_value(option)}"


def _value(parameter: Parameter) -> str:
    if parameter.is_setting:
        action = "_dprox_setting"
    elif parameter.choices:
        action = f"({join(parameter.choices)})"
    else:
        action = "_files" if parameter.is_path else " "
    return f":{parameter.metavar}:{action}"
