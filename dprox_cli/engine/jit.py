"""How engine code is compiled: plain functions, and NamedTuple components with methods."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.extending import overload_method
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

EPSILON = float(np.finfo(np.float64).eps)

OPTIONS: dict[str, Any] = {
    # Enough to vectorize. Full fastmath would let the compiler assume that NaN never occurs.
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    # The engine never allocates, so it need not pay for reference counts on every array.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INTERNAL = {**OPTIONS, "no_cpython_wrapper": True}
_method_names: set[str] = set()


def compiled(function: Function) -> Function:
    """A function for other compiled code to call. Python calls in through `cache.bind` only."""
    return cast(Function, njit(**_INTERNAL)(function))


def inlined(function: Function) -> Function:
    """Like `compiled`, for the hot path: a call would copy every field of every component."""
    return cast(Function, njit(**_INTERNAL, forceinline=True)(function))


def component(cls: Class) -> Class:
    """Let compiled code call the methods of a NamedTuple, chosen by its class at compile time.

    Class names must be unique, since Numba tells compiled versions apart by name. A method hides the
    fields of that name in every NamedTuple.
    """
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_") and name not in _method_names:
            _method_names.add(name)
            _dispatch_on_class(name, inspect.signature(member))
    return cls


def _dispatch_on_class(name: str, signature: inspect.Signature) -> None:
    def choose(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, name, None)

    choose.__signature__ = signature  # type: ignore[attr-defined]
    options = {**_INTERNAL, "forceinline": True}
    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=options)(choose)
