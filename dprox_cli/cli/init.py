from typing import Annotated

import typer

from ..errors import InputError, suggestion
from ..spec.bundled import bundled_specs
from .options import examples

EXAMPLES = examples("dprox init", "dprox init phase-retrieval > my.toml")


def command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Which spec.")] = None,
) -> None:
    """Print a bundled spec, or list them."""
    specs = {key: path.read_text(encoding="utf-8") for key, path in bundled_specs().items()}
    if name is None:
        from ..report.console import console, facts

        console().print(facts({key: text.splitlines()[0].removeprefix("# ") for key, text in specs.items()}))
    elif (key := name.lower().removesuffix(".toml")) in specs:
        print(specs[key], end="")
    else:
        raise InputError(f"there is no bundled spec '{name}'. {suggestion(name, specs)}")
