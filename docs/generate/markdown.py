"""Pages in Markdown."""

import re
import textwrap

from .page import NOTICE, Block, Code, Entries, Heading, Page


def render(page: Page, title: str) -> str:
    return "\n\n".join([f"<!-- {NOTICE} -->", f"# {title}", *map(_block, page.blocks)]) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {text}"
        case Code(text, language):
            return f"```{language}\n{text}\n```"
        case Entries(columns, rows):
            return "\n".join(map(_row, [columns, ("---",) * len(columns), *rows]))
        case _:
            return textwrap.fill(_inline(block), 120, break_long_words=False, break_on_hyphens=False)


def _row(cells: tuple[str, ...]) -> str:
    return "| " + " | ".join(_inline(cell).replace("|", r"\|") for cell in cells) + " |"


def _inline(text: str) -> str:
    """Outside backticks, formulas must not turn into emphasis or HTML."""
    return re.sub(r"(`[^`]*`)|[*\\]|<(?=\w)|(?<!\w)_", lambda found: found[1] or f"\\{found[0]}", text)
