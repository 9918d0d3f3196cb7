"""What `--set` offers."""

from typing import NamedTuple

from dprox_cli.spec.schema import names_for

from ..keys import settings


class Setting(NamedTuple):
    key: str
    description: str
    choices: tuple[str, ...]
    is_path: bool


def offered() -> list[Setting]:
    found = []
    for name, uses in settings().items():
        types = {key.value.type for key in uses}
        names = names_for(name)
        descriptions = {key.description for key in uses}
        # Where kinds give a key different meanings, any one of them could mislead.
        description = descriptions.pop().removesuffix(".") if len(descriptions) == 1 else ""
        choices = names + ("true", "false") * ("boolean" in types)
        found.append(Setting(name, description, choices, bool(types & {"path", "reference"})))
    return found
