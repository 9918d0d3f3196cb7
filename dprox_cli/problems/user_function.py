"""A user's inner map: loading it, compiling it, and pointing at its errors."""

import ctypes
import inspect
import math
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from ..engine import foreign
from ..engine.jit import Floats
from ..errors import Failure, InputError, suggestion
from ..spec.inputs import Custom

_POINTER = ctypes.POINTER(ctypes.c_double)
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_ssize_t, ctypes.c_ssize_t, _POINTER, _POINTER)


class UserFunction:
    """`address` and `context` are what the engine's `Explicit` problem calls."""

    def __init__(self, options: Custom, arrays: dict[str, Any], size: int, samples: int) -> None:
        self.file, self.size, self.samples = options.file, size, samples
        try:
            source = Path(self.file).read_bytes()
        except OSError as error:
            raise InputError(f"problem.file: {self.file}: {error.strerror}.") from None
        self.function = self._guarded(InputError, _load, self.file, source, options.function)
        self.arguments = _arguments(self.function, arrays, self.file)
        self.notice = ""
        # The sample, plus one, at which a call failed; then its x.
        self._fault = np.zeros(1 + size)
        try:
            self._native = foreign.pack((self._fault, *self.arguments))
            self._callback = _compiled(self.function, numba.typeof((self._fault, *self.arguments)))
            self.address, self.context = self._callback.address, self._native.ctypes.data
        except Exception as error:  # Numba reports unsupported code in many ways
            reasons = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Failed in")]
            self.notice = f"{self.file} runs in plain Python, which is slow. Numba said: {''.join(reasons[:1])}"
            self._callback = _CALLBACK(self._call_from_engine)
            self.address, self.context = ctypes.cast(self._callback, ctypes.c_void_p).value, 0

    def evaluate(self, i: int, x: Floats) -> tuple[float, Floats]:
        x, gradient = x.view(), np.zeros(self.size)
        x.flags.writeable = False
        value = self.function(i, x, gradient, *self.arguments)
        if not isinstance(value, int | float | np.integer | np.floating):
            raise TypeError(f"the function must fill `gradient` and return one real number, not {value!r:.60}")
        return float(value), gradient

    def try_at(self, x: Floats) -> None:
        """In plain Python, which catches more mistakes and explains them better."""
        for i in (0, self.samples - 1):
            self._guarded(InputError, self.evaluate, i, x)

    @property
    def has_failed(self) -> bool:
        return bool(self._fault[0])

    def raise_fault(self) -> None:
        """If a call from the engine failed, repeat it here to learn the line."""
        if self.has_failed:
            i, self._fault[0] = int(self._fault[0]) - 1, 0
            self._guarded(Failure, self.evaluate, i, self._fault[1:])
            raise Failure(f"{self.file}: the function failed at sample {i}, but not when it was called again.")

    def gradient_error(self, x: Floats, rng: np.random.Generator) -> float:
        """The largest relative disagreement with central differences near x, over several samples."""
        size, errors = np.linalg.norm(x) or 1.0, []
        for i in rng.integers(self.samples, size=20).tolist():
            offset, direction = rng.standard_normal((2, self.size)) * size / math.sqrt(self.size)
            point = x + 0.01 * offset
            value, gradient = self._guarded(InputError, self.evaluate, i, point)
            by_width = []
            for width in (1e-3, 1e-5, 1e-7):
                ends = [self._guarded(InputError, self.evaluate, i, point + s * direction)[0] for s in (width, -width)]
                slope, claimed = (ends[0] - ends[1]) / (2 * width), gradient @ direction
                by_width.append(abs(slope - claimed) / (abs(slope) + abs(claimed) + 1e-7 * abs(value) + 1e-300))
            errors.append(np.min(by_width))
        return float(np.max(errors))

    def _call_from_engine(self, _: int, i: int, z: Any, gradient: Any) -> float:
        x = np.ctypeslib.as_array(z, (self.size,))
        try:
            if not self.has_failed:
                value, np.ctypeslib.as_array(gradient, (self.size,))[:] = self.evaluate(i, x)
                return value
        except BaseException:  # nothing can propagate through compiled frames
            self._fault[0], self._fault[1:] = i + 1, x
        return math.nan

    def _guarded(self, kind: type[Failure], function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            lines = [
                line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == self.file
            ]
            lines += [error.lineno] if isinstance(error, SyntaxError) and error.lineno else []
            place = f"{self.file}, line {lines[-1]}" if lines else self.file
            raise kind(f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None


@cache
def _load(file: str, source: bytes, name: str) -> Any:
    """From source, because Python's own bytecode cache can miss a quick edit."""
    module = sys.modules["dprox_custom"] = ModuleType("dprox_custom")
    module.__file__ = file
    exec(compile(source, file, "exec"), vars(module))
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise InputError(f"problem.function: {file} defines no '{name}'. {suggestion(name, functions)}")
    for helper in functions.values():
        if inspect.isfunction(helper) and helper.__module__ == module.__name__:
            register_jitable(**foreign.OPTIONS)(helper)
    return getattr(functions[name], "py_func", functions[name])


def _arguments(function: Any, arrays: dict[str, Any], file: str) -> tuple[Any, ...]:
    parameters = list(inspect.signature(function).parameters.values())
    if len(parameters) < 3 or any(parameter.name in arrays for parameter in parameters[:3]):
        raise InputError(f"{file}: the function must take (i, x, gradient), then arrays by name.")
    for parameter in parameters[3:]:
        if parameter.name not in arrays and parameter.default is parameter.empty:
            given = ", ".join(arrays) or "none"
            raise InputError(f"{file}: the function takes '{parameter.name}', but the arrays in [data] are: {given}.")
    return tuple(arrays.get(parameter.name, parameter.default) for parameter in parameters[3:])


@cache
def _compiled(function: Any, context_type: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return foreign.callback(function, context_type)
