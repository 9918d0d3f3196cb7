"""Steps that cost a sparse row's nonzeros, although momentum or a regularizer moves every entry of x.

The usual `update` runs on a window: the entries that the row touches, and for each block of x one more that stands
for the rest. The others are moved only when they are next read. That is exact, since several steps of momentum sum to
a geometric series, and several proxes of l1, ridge, a box or a ball are one prox with a longer step. Momentum
in a ball is put off only while a bound shows that x stays inside.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Arrays, Floats, Integers
from ..regularizers.base import Penalty
from ..regularizers.ridge import Ridge
from .explicit import Explicit
from .gate import DROPPED
from .inner import InnerMap
from .jit import compiled, inlined
from .matrices import Matrix, Sparse
from .mirror import needs_mirror
from .regularizers.entrywise import Entrywise
from .state import HEADER, ROW, Method, State, new_state
from .update import update
from .vectors import assign, clear, dot

# Unknowns for each nonzero of a row, below which a prox of all of x is quicker. Scaling or momentum costs a quarter.
SPARSITY = 32
IS_ON, AGE, LAST_DROP = range(3)  # iterations are counted from the last refresh; LAST_DROP is one past it


class Window(NamedTuple):
    inner: Explicit
    method: Method
    state: State
    replies: Floats
    edges: Integers  # of its blocks; the method's regularizer sees them too
    support: Integers  # the entries of x that it holds
    gradient: Floats  # as long as x, and 0 between steps
    rests: Floats  # for each block, the norm of its other entries


class Lazy(NamedTuple):
    """Entry j of `state.x` is as it was when its block's clock read stamps[j].

    With momentum, a clock counts iterations. Otherwise it is the step of one prox that equals all so far.
    """

    x: Floats  # the true iterate, as of the last `publish`
    stamps: Floats
    clocks: Floats
    norms2: Floats  # of the blocks
    reach: Floats  # a bound on norm(x), however long it coasts
    counters: Integers
    drops: Integers  # for an iteration before LAST_DROP, the first from it on whose reply was dropped
    edges: Integers  # of the blocks. The last is of free entries, which every row touches.
    penalty: Penalty  # a projection on a ball scales, as ridge does
    ridge: float  # the penalty's
    coasted: Floats  # the sums of the first 0, 1, ... powers of the momentum
    window: Window

    def books(self) -> Arrays:
        """The live arrays that a resumed run needs."""
        names = ("x", "stamps", "clocks", "norms2", "reach", "counters", "drops")
        return {f"lazy/{name}": getattr(self, name) for name in names}

    def restart(self, x: Floats) -> None:
        for array in self.books().values():
            array[:] = 0
        self.x[:] = x


def lazy_steps(inner: Any, method: Method, start: Floats, batch: int, row_entries: float) -> Lazy | None:
    """None where the plain update is as quick, or where the entries' moves have no closed form."""
    omega: Any = method.regularizer
    size, is_entrywise = len(start), isinstance(omega, Entrywise)
    penalty = omega.penalty if is_entrywise else Ridge(1.0)
    terms = penalty.convex_terms(np.zeros(1))
    is_sparse = hasattr(inner, "support") and all(isinstance(p, Sparse) for p in inner if isinstance(p, Matrix))
    has_one_drift = not is_entrywise if method.momentum else omega.flat_radius() < math.inf
    is_plain = not (method.kernel.is_curved() or terms.concavity or np.any(omega.stretch != 1))
    pays = size >= SPARSITY * row_entries * (4 if omega.is_radial() else 1)
    if not (is_sparse and has_one_drift and is_plain and pays and batch == 1):
        return None
    edges = np.append(omega.edges, size)
    blocks = len(edges) - 1
    room, window_edges = size + blocks, np.zeros_like(edges)
    window = Window(
        Explicit(0, 0, np.zeros(0, np.int64), room),
        method._replace(regularizer=omega._replace(edges=window_edges[:-1], stretch=np.ones(room))),
        new_state(np.zeros(room)),
        np.zeros((1, HEADER + room)),
        window_edges,
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros(blocks),
    )
    powers = method.momentum ** np.arange(1.0, size + 1)
    coasted = np.append(0.0, np.cumsum(powers[powers > 1e-20]))
    books = (np.zeros(size), np.zeros(blocks), np.zeros(blocks), np.zeros(1), np.zeros(3, np.int64))
    drops = np.zeros(size if method.momentum else 0, np.int64)
    return Lazy(start.copy(), *books, drops, edges, penalty, float(terms.ridge), coasted, window)


@inlined
def _current(lazy: Lazy, method: Method, state: State, j: int, now: float) -> tuple[float, float]:
    """Entry j of the true iterate, and, if there is momentum, of the one before."""
    x, then = state.x[j], lazy.stamps[j]
    if not method.momentum > 0:
        return x if then == now else lazy.penalty.shrink(x, (now - then) / (1 + lazy.ridge * then)), 0.0
    if then == now:
        return x, state.previous[j]
    is_stopped = then < lazy.counters[LAST_DROP]
    moves = (lazy.drops[int(then)] if is_stopped else int(now)) - int(then)
    speed, last = x - state.previous[j], len(lazy.coasted) - 1
    moved = x + speed * lazy.coasted[min(moves, last)]
    return moved, moved if is_stopped else x + speed * lazy.coasted[min(moves - 1, last)]


@inlined
def _advance(lazy: Lazy, method: Method, state: State, j: int, now: float) -> None:
    state.x[j], previous = _current(lazy, method, state, j, now)
    if method.momentum > 0:
        state.previous[j] = previous
    lazy.stamps[j] = now


@compiled
def catch_up(lazy: Lazy, inner: InnerMap, method: Method, state: State, i: int) -> int:
    """Bring the entries that sample i reads up to date. Returns how many, and lists them in the window."""
    if not lazy.counters[IS_ON]:
        return 0
    count, block = inner.support(i, lazy.window.support), 0  # type: ignore[attr-defined]
    for p in range(count):
        j = lazy.window.support[p]
        while j >= lazy.edges[block + 1]:
            block += 1
        _advance(lazy, method, state, np.uint64(j), lazy.clocks[block])  # type: ignore[arg-type]
    return count


@compiled
def publish(lazy: Lazy, method: Method, state: State) -> None:
    """Write `lazy.x` and nothing else, so that looking at the iterate does not change how later ones are rounded."""
    for block in range(len(lazy.clocks)):
        for j in range(lazy.edges[block], lazy.edges[block + 1]):
            lazy.x[j] = _current(lazy, method, state, j, lazy.clocks[block])[0]


@inlined
def lazy_update(
    lazy: Lazy, inner: InnerMap, method: Method, state: State, replies: Floats, delay: int, length: float
) -> None:
    """As `update`, which is quicker while only a ball acts and x is well inside, and needed if momentum meets it."""
    is_on, age = lazy.counters[IS_ON], lazy.counters[AGE]
    if is_on and (length == DROPPED or _step(lazy, inner, method, state, replies[0], delay, length)):
        if length == DROPPED and method.momentum > 0:
            for k in range(lazy.counters[LAST_DROP], age + 1):
                lazy.drops[k] = age
            lazy.counters[LAST_DROP] = age + 1
            for block in range(len(lazy.clocks)):
                lazy.clocks[block] += 1
        lazy.counters[AGE] = age + 1
        is_due = age + 1 == len(state.x)
        for block in range(len(lazy.clocks)):
            is_due |= lazy.ridge * lazy.clocks[block] > 1e100
    else:
        if is_on:
            _refresh(lazy, method, state)
            lazy.counters[IS_ON] = False
        update(inner, method, state, replies, delay, length)
        norm2 = state.norm2[0]
        is_due = not needs_mirror(method, 3 * norm2) if method.momentum > 0 else needs_mirror(method, 1.2 * norm2)
    if is_due:
        _refresh(lazy, method, state)


@compiled
def _refresh(lazy: Lazy, method: Method, state: State) -> None:
    """Bring all of x up to date and set the clocks back, before they overflow or rounding errors add up."""
    for block in range(len(lazy.clocks)):
        first, end = lazy.edges[block], lazy.edges[block + 1]
        for j in range(first, end):
            _advance(lazy, method, state, j, lazy.clocks[block])
        lazy.norms2[block] = dot(state.x[first:end], state.x[first:end])
    clear(lazy.stamps)
    clear(lazy.clocks)
    state.norm2[0] = dot(state.x, state.x)
    lazy.counters[AGE] = lazy.counters[LAST_DROP] = 0
    # A wider margin than that which calls for a refresh, or the next step could call for another.
    lazy.counters[IS_ON] = needs_mirror(method, 1.5 * state.norm2[0])
    if method.momentum > 0:
        speed2 = 0.0
        for j in range(len(state.x)):
            speed2 += (state.x[j] - state.previous[j]) ** 2
        lazy.reach[0] = math.sqrt(state.norm2[0]) + math.sqrt(speed2) * lazy.coasted[-1]
        lazy.counters[IS_ON] = not needs_mirror(method, 1.5 * lazy.reach[0] ** 2)


@compiled
def _step(lazy: Lazy, inner: InnerMap, method: Method, state: State, reply: Floats, delay: int, length: float) -> bool:
    """False if it was not taken, since momentum may have met the ball."""
    window, row = lazy.window, int(reply[ROW])
    count = catch_up(lazy, inner, method, state, row)
    inner.move(row, reply[HEADER:], 1.0, window.gradient)
    assign(window.replies[0, :HEADER], reply)
    part = _gather(lazy, method, state, count)
    if update(window.inner, window.method, part, window.replies, delay, length) and method.momentum > 0:
        return False
    push2 = 0.0
    for block in range(len(lazy.clocks)):
        first, last = window.edges[block], window.edges[block + 1] - 1
        if method.momentum > 0:
            lazy.clocks[block] += 1
        elif method.regularizer.flat_radius() < 0:
            lazy.clocks[block] += length / method.kernel.phi_at(0.0) * (1 + lazy.ridge * lazy.clocks[block])
        else:
            lazy.clocks[block] += (window.rests[block] / part.x[last] - 1) * (1 + lazy.clocks[block])
        norm2 = part.x[last] * part.x[last]
        for p in range(first, last):
            j = np.uint64(window.support[p - block])
            state.x[j], lazy.stamps[j] = part.x[p], lazy.clocks[block]
            norm2 += part.x[p] * part.x[p]
            if method.momentum > 0:
                centre = part.previous[p] + method.momentum * (part.previous[p] - state.previous[j])
                state.previous[j], push2 = part.previous[p], push2 + (part.x[p] - centre) ** 2
        lazy.norms2[block] = norm2
    lazy.reach[0] += math.sqrt(push2) * (1 + lazy.coasted[-1])
    return True


@inlined
def _gather(lazy: Lazy, method: Method, state: State, count: int) -> State:
    """Fill the window from x and from `window.gradient`, which is left at 0."""
    window, whole = lazy.window, lazy.window.state
    p, total, g = 0, 0.0, window.replies[0, HEADER:]
    for block in range(len(lazy.clocks)):
        norm2 = 0.0
        while p - block < count and window.support[p - block] < lazy.edges[block + 1]:
            j = np.uint64(window.support[p - block])
            whole.x[p], g[p], window.gradient[j] = state.x[j], window.gradient[j], 0.0
            norm2 += state.x[j] * state.x[j]
            if method.momentum > 0:
                whole.previous[p] = state.previous[j]
            p += 1
        # Only a ball needs the rest. It is never quite 0 then, so that it shows how the block was scaled.
        is_ball = 0 <= method.regularizer.flat_radius() < math.inf
        rest = math.sqrt(max(lazy.norms2[block] - norm2, 1e-200)) if is_ball else 0.0
        if method.momentum > 0:
            rest = lazy.reach[0] if is_ball and block == 0 else 0.0
        whole.x[p] = whole.previous[p] = window.rests[block] = rest
        g[p], total = 0.0, total + norm2 + rest * rest
        window.edges[block + 1] = p = p + 1
    whole.norm2[0] = total
    return State(whole.x[:p], whole.previous[:p], whole.norm2, whole.gradient[:p], whole.trial[:p], None)
