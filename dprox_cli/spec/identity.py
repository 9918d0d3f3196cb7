"""What a result depends on, to tell whether an earlier one still holds."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import InputError
from .loading import flattened
from .schema import Spec

PRESENTATION = ("cli", "report", "jobs")  # packages that cannot change a number


def input_digests(spec: Spec) -> dict[str, str]:
    """The SHA-256 of each input file, by the key that names it."""
    digests = {}
    for key, file in spec.files().items():
        try:
            status = Path(file).stat()
            digests[key] = _file_digest(file, status.st_size, status.st_mtime_ns)
        except OSError as error:
            raise InputError(f"{spec.origin}: {key}: {file}: {error.strerror}.") from None
    return digests


def settings(spec: Spec, digests: dict[str, str]) -> dict[str, Any]:
    """By dotted key, with each file's content standing for its path."""
    flat = flattened(spec.as_dict())
    return flat | {key if key in flat else f"{key}.file": digest for key, digest in digests.items()}


def result_key(spec: Spec, digests: dict[str, str]) -> str:
    text = json.dumps(settings(spec, digests), sort_keys=True) + _code_digest()
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def _file_digest(file: str, *_version: int) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    sources = [path for path in sorted(package.rglob("*.py")) if path.relative_to(package).parts[0] not in PRESENTATION]
    libraries = "".join(version(name) for name in ("numpy", "scipy", "numba"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest() + libraries
