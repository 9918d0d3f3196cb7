"""Output files: claimed before the work starts, and replaced whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import Failure, InputError

_litter: list[Path] = []


def release_all() -> None:
    """Remove this process's lock and temporary files, when it must exit without unwinding."""
    for path in _litter:
        with suppress(OSError):
            path.unlink()


class Taken(InputError):
    """The file exists, or another command is writing it."""


class Destination:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = Path(os.path.realpath(path))  # a link is followed, not replaced

    def _beside(self, suffix: str) -> Path:
        return self._target.with_name(f".{self._target.name}.{suffix}")

    def write(self, content: bytes | memoryview) -> None:
        # The name is fixed, so a file left by a kill is reused. The lock keeps other writers away from it.
        temporary = self._beside("tmp")
        try:
            temporary.unlink(missing_ok=True)
            with temporary.open("xb") as stream:
                if self._target.exists():
                    shutil.copymode(self._target, temporary)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(self._target)
        except OSError as error:
            kept = " The file is as it was last saved." if self._target.exists() else ""
            raise Failure(f"{self.path}: could not save: {error.strerror}.{kept}") from None


@contextmanager
def claimed(path: Path, *, replace: bool, inputs: Iterable[str | Path] = ()) -> Iterator[Destination]:
    """Hold the only right to write `path`. An existing file is refused unless `replace`, and an input always."""
    destination = Destination(path)
    lock_file = destination._beside("lock")
    lock = FileLock(lock_file, blocking=False)
    try:
        if not lock_file.parent.is_dir():
            raise InputError(f"{path}: the folder {lock_file.parent} does not exist.")
        if path.exists() and not path.is_file():
            raise Taken(f"{path}: not a regular file. Name a file to write.")
        lock.acquire()
    except Timeout:
        raise Taken(f"{path}: another dprox command is writing this file.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
    _litter.extend([destination._beside("tmp"), lock_file])
    try:
        if path.exists():
            if not replace:
                raise Taken(f"{path} exists. Use --force to replace it, or name another file with -o.")
            if any(Path(file).exists() and path.samefile(file) for file in inputs):
                raise InputError(f"{path} is an input of this command. Name another file with -o.")
            if not os.access(path, os.W_OK):
                raise InputError(f"{path}: cannot be written: the file is read-only.")
        yield destination
    finally:
        release_all()  # safe while the lock is held: filelock checks that what it locks is still linked
        _litter.clear()
        lock.release()


@contextmanager
def first_free(stem: str, suffix: str) -> Iterator[Destination]:
    """STEM.h5, STEM-2.h5, ... in the current folder."""
    with ExitStack() as stack:
        for number in count(1):
            with suppress(Taken):
                path = Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
                destination = stack.enter_context(claimed(path, replace=False))
                break
        yield destination
