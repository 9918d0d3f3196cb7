"""dprox(1), and a page for each command."""

from dprox_cli.cli import INTERRUPTED
from dprox_cli.errors import Failure, InputError
from dprox_cli.spec.bundled import bundled_specs

from .commands import Command, Parameter
from .key_tables import span
from .page import Block, Code, Entries, Heading, Page, literals

_EXIT_STATUS: list[Block] = [
    Heading("Exit status"),
    Entries(
        ("Status", "Meaning"),
        [
            ("`0`", "Finished."),
            (
                f"`{Failure.exit_status}`",
                "A run diverged, or something failed. A diverged cell of a sweep is a result, not a failure.",
            ),
            (f"`{InputError.exit_status}`", "The command line, the spec or the data is wrong."),
            (f"`{INTERRUPTED}`", "Interrupted."),
        ],
    ),
]
_ENVIRONMENT: list[Block] = [
    Heading("Environment"),
    Entries(
        ("Variable", "Meaning"),
        [
            ("`DPROX_CACHE_DIR`", "The folder for compiled code; by default, dprox in the user's cache folder."),
            ("`NO_COLOR`", "Unless empty, turns off color."),
        ],
    ),
]
_COMPLETION: list[Block] = [
    Heading("Shell completion"),
    "The scripts are in `completions/`, in the source tree.",
    Entries(
        ("Shell", "Installation"),
        [
            ("bash", "Source `dprox.bash` from `~/.bashrc`. It needs bash 4 or later."),
            ("zsh", "Copy `_dprox` to a folder that is in `fpath` when `compinit` runs."),
            ("fish", "Copy `dprox.fish` to `~/.config/fish/completions/`."),
        ],
    ),
]


def main_page(main: Command) -> Page:
    pages = [f"`dprox-{command.name}`(1)" for command in main.commands]
    blocks = [
        Heading("Synopsis"),
        "`dprox` [OPTIONS] COMMAND [ARGS]...",
        Heading("Description"),
        *main.paragraphs,
        "Results go to standard output; progress and messages go to standard error. "
        "`dprox-spec`(5) describes the spec.",
        Heading("Commands"),
        Entries(("Command", "Meaning"), [(_usage(command), command.paragraphs[0]) for command in main.commands]),
        *_parameters("Options", main.options),
        *_COMPLETION,
        *_ending(main, [*pages, "`dprox-spec`(5)"]),
    ]
    return Page("dprox", 1, _tagline(main), blocks)


def command_page(command: Command) -> Page:
    blocks = [
        Heading("Synopsis"),
        _usage(command),
        Heading("Description"),
        *command.paragraphs,
        *_parameters("Arguments", command.arguments),
        *_parameters("Options", command.options),
        *(_bundled_specs() if command.name == "init" else []),
        *_ending(command, ["`dprox`(1)", "`dprox-spec`(5)"]),
    ]
    return Page(f"dprox-{command.name}", 1, _tagline(command), blocks)


def _tagline(command: Command) -> str:
    return command.summary[0].lower() + command.summary[1:].partition(":")[0]


def _usage(command: Command) -> str:
    words = [f"`dprox {command.name}`", "[OPTIONS]"]
    for argument in command.arguments:
        words.append((argument.metavar if argument.required else f"[{argument.metavar}]") + "..." * argument.repeats)
    words += [f"`{option.flags[0]}` {option.metavar}" for option in command.options if option.required]
    return " ".join(words)


def _parameters(title: str, parameters: list[Parameter]) -> list[Block]:
    rows: list[tuple[str, ...]] = [
        (
            f"{', '.join(f'`{flag}`' for flag in each.flags)} {each.metavar}".strip(),
            literals(each.choices, "or")
            or span({name: end for name, end in (("ge", each.low), ("le", each.high)) if end is not None}),
            "" if each.default is None else f"`{each.default}`",
            each.help + " Required." * (each.required and bool(each.flags)),
        )
        for each in parameters
    ]
    return [Heading(title), Entries((title, "Values", "Default", "Meaning"), rows)] if rows else []


def _bundled_specs() -> list[Block]:
    rows: list[tuple[str, ...]] = [
        (f"`{name}`", path.read_text("utf-8").splitlines()[0].removeprefix("# "))
        for name, path in bundled_specs().items()
    ]
    return [Heading("Bundled specs"), Entries(("Name", "Meaning"), rows)]


def _ending(command: Command, related: list[str]) -> list[Block]:
    examples: list[Block] = [Heading("Examples"), Code("\n".join(command.examples))] if command.examples else []
    return [*_ENVIRONMENT, *_EXIT_STATUS, *examples, Heading("See also"), ", ".join(related)]
