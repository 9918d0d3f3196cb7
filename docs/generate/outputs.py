"""Which files are generated, and which of them differ from the checkout."""

import json
from pathlib import Path

from . import markdown, roff
from .command_pages import command_page, main_page
from .commands import program
from .json_schema import spec_schema
from .shells import bash, fish, zsh
from .spec_page import spec_page

ROOT = Path(__file__).parents[2]
FOLDERS = ("completions", "man")  # these hold nothing but generated files


def contents() -> dict[str, str]:
    """By path from the root of the checkout."""
    main, spec = program(), spec_page()
    pages = [main_page(main), *map(command_page, main.commands), spec]
    return {f"man/{page.name}.{page.section}": roff.render(page) for page in pages} | {
        "docs/spec.md": markdown.render(spec, "Spec reference"),
        "docs/spec.schema.json": json.dumps(spec_schema(), indent=2, allow_nan=False) + "\n",
        "completions/dprox.bash": bash.script(main),
        "completions/_dprox": zsh.script(main),
        "completions/dprox.fish": fish.script(main),
    }


def stale(files: dict[str, str], root: Path = ROOT) -> list[str]:
    return [
        name for name, text in files.items() if not (root / name).is_file() or (root / name).read_text("utf-8") != text
    ]


def extra(files: dict[str, str], root: Path = ROOT) -> list[str]:
    present = (f"{folder}/{path.name}" for folder in FOLDERS for path in (root / folder).glob("[!.]*"))
    return sorted(set(present) - files.keys())
