"""The layout of a text file of numbers: its separator, header and rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...errors import InputError
from . import cells

LOOK = 100  # lines examined to find the separator and the header
FILLER = ' \t,;|"\u00a0'  # all that a row of empty cells holds
# A line that begins with a spreadsheet error (#N/A, #DIV/0!) or a label (#12,...) is data.
COMMENT = re.compile(rf"(?!{cells.ERROR}) *[#%]+( |[^,;\t]*$)")
LIBSVM = re.compile(r"[-+]?[\d.]+(\s+\d+:[-+\d.eE]+)+\s*")
SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)


class Sheet:
    """Rows of equal width. `key` is a name that the header should hold, which tells it from a title.

    With `keep_empty`, rows and columns of empty cells are missing data rather than a margin.
    """

    def __init__(self, file: Path, key: str | None = None, keep_empty: bool = False) -> None:
        self.file = file
        lines = _lines(file)
        filled = [i for i, line in enumerate(lines) if line.strip(FILLER) and not COMMENT.match(line)]
        sample = [lines[i] for i in filled[-LOOK:]]
        if any(map(LIBSVM.fullmatch, sample)):
            raise InputError(f'{file} looks like LIBSVM data. Give it as data.libsvm = "{file.name}".')
        self.delimiter = _delimiter(sample[1:] or sample)
        self.header, start = self._find_header(lines, filled, key)
        kept = {i for i in filled if i >= start}
        if not kept:
            raise InputError(f"{file} has no rows of numbers.")
        if keep_empty and self.delimiter:
            kept |= {i for i in range(start, len(lines)) if self._is_empty_row(lines[i])}
        self.line_numbers = [i + 1 for i in sorted(kept)]
        self.rows = [lines[number - 1] for number in self.line_numbers]
        self.columns = self._find_columns(keep_empty)
        self._refuse_lookalikes()

    def split(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split(self.delimiter)
        line = line if self.delimiter else line.strip().replace("\t", " ")
        return next(csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True))

    def cells(self, line: str) -> list[str]:
        return [cell.strip() for cell in self.split(line)]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """The values in `columns`, with NaN for a missing cell and infinity for an unreadable one."""

        def chosen(mark: str) -> Iterator[str]:
            return (row[j] for row in map(self.split, (r for r in self.rows if mark in r)) for j in columns)

        rows = self.rows
        comma = any(map(cells.shows_decimal_comma, chosen('"' if self.delimiter == "," else ",")))
        comma = comma and not any(map(cells.shows_point, chosen(".")))
        if comma and self.delimiter != ",":
            rows = [row.replace(",", ".") for row in rows]
        with suppress(ValueError):
            return np.loadtxt(rows, delimiter=self.delimiter, usecols=columns, comments=None, quotechar='"', ndmin=2)
        return np.array([np.array([cells.parse(r[j], comma) for j in columns]) for r in map(self.split, rows)])

    def explain(self, row: int, column: int) -> str:
        """The message for a cell that gave no finite number."""
        name = f"'{self.header[column]}'" if self.header and self.header[column] else column + 1
        fault = cells.fault(self.cells(self.rows[row])[column])
        return f"{self.file}, line {self.line_numbers[row]}, column {name}: {fault}"

    def _is_empty_row(self, line: str) -> bool:
        return str(self.delimiter) in line and not line.strip(FILLER)

    def _count_numbers(self, line: str) -> int:
        return sum(map(cells.resembles_number, self.cells(line)))

    def _find_header(self, lines: list[str], filled: list[int], key: str | None) -> tuple[list[str], int]:
        """The names, if any, and the index of the first line after the titles and the header."""
        usual = max((self._count_numbers(lines[i]) for i in filled[-5:]), default=0)
        widths = {len(self.split(lines[i])) for i in filled[-5:]}
        start = len(lines)
        for i in filled:
            count = self._count_numbers(lines[i])
            if count and (2 * count >= usual or count == sum(map(bool, self.cells(lines[i])))):
                start = i
                break
        # numpy.savetxt writes its header as a comment.
        above = {
            i: self.cells(line.lstrip("# " if self.delimiter else "#% ") if COMMENT.match(line) else line)
            for i, line in enumerate(lines[: start + LOOK])
            if line.strip(FILLER)
        }
        if key and not cells.resembles_number(key):
            # Other names may be numbers (years, wavelengths), so this header can look like data.
            named = [i for i, row in above.items() if fold(key) in map(fold, row)]
            if named := [i for i in named if i <= start or len(above[i]) in widths]:
                at = max(named, key=lambda i: sum(map(bool, above[i])))
                if at <= start or max(self._count_numbers(lines[i]) for i in filled if i < at) < usual:
                    return above[at], at + 1
        titles = [i for i in above if i < start]
        if not titles:
            return [], 0
        names = above[max(titles, key=lambda i: (not COMMENT.match(lines[i]), i))]
        fits = start < len(lines) and len(names) >= _used(self.split(lines[start]))
        after = max(i for i in range(start) if lines[i].strip(FILLER)) + 1
        return names if fits and _used(names) <= len(self.split(lines[start])) else [], after

    def _find_columns(self, keep_empty: bool) -> range:
        """Check the width of every row, and leave out empty columns at either side."""
        expected = len(self.header or self.split(self.rows[0]))
        sizes = [(len(row), _used(row)) for row in map(self.split, self.rows)]
        end = max(_used(self.header), *(used for _, used in sizes))
        if keep_empty and not self.header:
            end = max(end, expected)
        for number, (size, used) in zip(self.line_numbers, sizes, strict=True):
            if used > expected or size < min(end, expected):
                other = "the header" if self.header else f"line {self.line_numbers[0]}"
                raise InputError(
                    f"{self.file}, line {number}: found {size} cell{'s' * (size != 1)}, "
                    f"but {other} has {expected}. Every row needs the same columns."
                )
        first = 0
        while not (keep_empty or any(self.header[first : first + 1])) and first < end - 1:
            if any(self.split(row)[first].strip() for row in self.rows):
                break
            first += 1
        return range(first, end)

    def _refuse_lookalikes(self) -> None:
        """Rows that would parse, yet are probably not samples."""
        label = next(filter(SUMMARY.fullmatch, self.cells(self.rows[-1])), None)
        if label and not any(label in row for row in self.rows[:-1]):
            raise InputError(f"{self.file}, line {self.line_numbers[-1]}: '{label}' marks a summary row. Remove it.")
        top = self.cells(self.rows[0])
        top = top[1:] if top[0] == "" else top
        counting = len(top) > 2 and top == [str(j) for j in range(len(top))]
        if counting and not self.header and any(row.count(".") >= len(top) for row in self.rows[1:2]):
            raise InputError(
                f"{self.file}, line {self.line_numbers[0]}: 0, 1, 2, ... may be column labels or data. "
                "Remove the line (in pandas, header=False, index=False), or write 0.0 if it is data."
            )


def fold(name: str) -> str:
    """A column name without the differences that a reader would overlook."""
    return " ".join(name.casefold().split())


def _used(row: list[str]) -> int:
    """The width of a row without its trailing empty cells."""
    return next((j for j in range(len(row), 0, -1) if row[j - 1].strip()), 0)


def _lines(file: Path) -> list[str]:
    """One item for each line of the file; a row that spans several is joined into its first."""
    advice = "Save it as CSV UTF-8, or give it the suffix of its format, such as .npy or .mat."
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file} is not UTF-8 text (line {line}). {advice}") from error
    if "\0" in text:
        raise InputError(f"{file} is not UTF-8 text (it holds zero bytes). {advice}")
    lines = text.split("\n")
    # A quote that opens a cell continues to the next line with an odd count; an inch mark opens nothing.
    odd = iter([i for i, line in enumerate(lines) if '"' in line and line.count('"') % 2])
    for first in odd:
        if re.search(r'(^|[,;\t|]) *"([^"]|"")*$', lines[first]) and not COMMENT.match(lines[first]):
            if (last := next(odd, None)) is None:
                raise InputError(f"{file}, line {first + 1}: a quote is opened and never closed.")
            lines[first : last + 1] = [" ".join(lines[first : last + 1])] + [""] * (last - first)
    return lines


def _delimiter(sample: list[str]) -> str | None:
    """The separator of most lines, or None for spaces. Commas come last, since they may be decimal."""
    bare = [re.sub(r'"[^"]*"', "q", line).replace(",\t", ",").replace(";\t", ";") for line in sample]
    for delimiter in "\t;|,":
        if 2 * sum(delimiter in line for line in bare) > len(bare):
            return delimiter
    return None if 2 * sum(len(line.split()) > 1 for line in bare) > len(bare) else ","
