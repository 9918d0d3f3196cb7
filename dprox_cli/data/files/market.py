"""Matrix Market, dense or sparse, plain or compressed."""

import re
from io import BytesIO
from pathlib import Path

from ...errors import InputError
from .common import Stored, read_bytes, refuse_name, require_memory


def read(file: Path, name: str | None) -> Stored:
    from scipy.io import mminfo, mmread

    refuse_name(file, name)
    content = read_bytes(file) + b"\n"  # SciPy's parser can crash on an unfinished last line
    rows, columns, entries, layout, field, _ = mminfo(BytesIO(content))
    require_memory(file, (rows, columns) if layout == "array" else (entries,), 8 if layout == "array" else 16)
    # SciPy reads a value up to the first character it does not know, so 1,5 would become 1.
    body = re.match(rb"(?:\s*%.*\n)*", content).end()  # type: ignore[union-attr]
    allowed = b"0123456789+- \t\r\n" + (b"" if "integer" in field else b".eEinfatyINFATY")
    if stray := content[body:].translate(None, allowed)[:1]:
        line = content.count(b"\n", 0, content.index(stray, body)) + 1
        raise InputError(f"{file}, line {line}: {repr(stray)[1:]} does not belong in a matrix of type {field}.")
    return Stored(mmread(BytesIO(content), spmatrix=False))
