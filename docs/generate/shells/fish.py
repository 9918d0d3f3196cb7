"""Completion for fish."""

import re

from ..commands import Command, Parameter
from .settings import Setting, offered
from .template import filled


def script(main: Command) -> str:
    settings = offered()
    rules = [f"complete -c dprox -n __dprox_in -a {each.name} -d {_quote(each.summary)}" for each in main.commands]
    rules += [f"complete -c dprox -n __dprox_in {_rule(option)}" for option in main.options]
    for command in main.commands:
        start = f"complete -c dprox -n '__dprox_in {command.name}'"
        rules += ["", *(f"{start} {_rule(each)}".rstrip() for each in [*command.arguments, *command.options])]
    return filled(
        "fish",
        keys=" \\\n".join(f"{each.key} {_quote(each.description)}" for each in settings).splitlines(),
        values=[line for each in settings if each.choices or each.is_path for line in _case(each)],
        rules=rules,
    )


def _quote(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _case(setting: Setting) -> list[str]:
    names = f"printf '{setting.key}=%s\\n' {' '.join(setting.choices)}"
    return [f"case {setting.key}", f"    {names if setting.choices else '__dprox_files $parts'}"]


def _rule(parameter: Parameter) -> str:
    words = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in parameter.flags]
    if parameter.flags and parameter.metavar:
        words.append("-r" if parameter.is_path else "-x")
    if parameter.is_setting:
        words.append("-a '(__dprox_setting)'")
    elif parameter.choices:
        words.append(f"-a {_quote(' '.join(parameter.choices))}")
    elif parameter.is_path:
        words.append("-F")
    if parameter.flags:
        words.append("-d " + _quote(re.sub(r"(?<!\.)\.$", "", parameter.help)))
    return " ".join(words)
