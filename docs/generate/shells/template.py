"""The fixed part of each script is a file beside this one, with @NAME@ where generated lines go."""

import re
from pathlib import Path

from ..page import NOTICE


def filled(shell: str, **parts: list[str]) -> str:
    parts["notice"] = [f"# {NOTICE}"]
    template = Path(__file__).with_name(f"template.{shell}").read_text("utf-8")
    return re.sub(
        r"^( *)@([A-Z_]+)@$",
        lambda slot: "\n".join((slot[1] + line).rstrip() for line in parts[slot[2].lower()]),
        template,
        flags=re.MULTILINE,
    )
