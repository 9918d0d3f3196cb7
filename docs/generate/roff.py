"""Pages in the man(7) macros."""

import re
import textwrap

from .page import NOTICE, Block, Code, Entries, Heading, Page

# Unescaped, these are typeset as look-alikes that a shell would not take.
_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "^": r"\(ha", "~": r"\(ti"})


def render(page: Page) -> str:
    lines = [
        f'.\\" {NOTICE}',
        # The pages carry no date. mandoc insists on one and fills in its keyword; groff, which has .x, would print it.
        ".ds Dt $Mdocdate$",
        ".if r.x .ds Dt",
        f'.TH {page.name.upper()} {page.section} "\\*(Dt" dprox "dprox manual"',
        ".nh",
        ".ad l",
        ".SH NAME",
        *_filled(f"{page.name} - {page.summary}"),
    ]
    for block in page.blocks:
        if isinstance(block, str | Code) and not lines[-1].startswith((".SH", ".SS")):
            lines.append(".PP")
        lines += _block(block)
    return "\n".join(lines) + "\n"


def _block(block: Block) -> list[str]:
    match block:
        case Heading(text, 1):
            return [f".SH {_inline(text.replace('`', '').upper())}"]
        case Heading(text, _):
            return [f".SS {_inline(text.replace('`', ''))}"]
        case Code(text, _):
            return [".RS 2", ".nf", *(_guarded(_escaped(line)) for line in text.splitlines()), ".fi", ".RE"]
        case Entries(columns, rows):
            return [line for row in rows for line in _entry(columns, row)]
        case _:
            return _filled(block)


def _entry(columns: tuple[str, ...], row: tuple[str, ...]) -> list[str]:
    term, *facts, meaning = row
    lines = [".TP", _guarded(_inline(term)), *_filled(meaning)]
    if details := " ".join(f"{name}: {fact}." for name, fact in zip(columns[1:-1], facts, strict=True) if fact):
        lines += [".br", *_filled(details)]
    return lines


def _filled(text: str) -> list[str]:
    return [_guarded(line) for line in textwrap.wrap(_inline(text), 76, break_long_words=False, break_on_hyphens=False)]


def _inline(text: str) -> str:
    return re.sub(r"`([^`]*)`", r"\\fB\1\\fR", _escaped(text))


def _escaped(text: str) -> str:
    return "".join(char if char.isascii() else f"\\[u{ord(char):04X}]" for char in text.translate(_ESCAPES))


def _guarded(line: str) -> str:
    return f"\\&{line}" if line.startswith(".") else line
