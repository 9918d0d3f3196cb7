"""The two loops that take nearly all the time, dot and axpy, as explicit vector code.

A step waits mostly for its row to arrive from memory. Prefetching the next row inside axpy hides that
wait, and the automatic vectorizer gives up on a loop that prefetches.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES, UNROLL = 8, 4
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
INDEX = cgutils.intp_t
CONJUGATE = DOUBLES([1.0, -1.0] * (LANES // 2))
IN_ORDER = ("nsz",)  # Numba lets a sum with no flag be reordered, and a product must round alike in every loop


def _prefetch(builder: Any, array: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    read, locality, is_data = map(cgutils.int32_t, (0, 3, 1))
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, read, locality, is_data])


class _Vectors:
    """Emits loads and stores of LANES entries. Without a mask, all lanes are inside the array."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        pairs = zip(signature.args[-2:], arguments[-2:], strict=True)
        self.a, self.x = (context.make_array(kind)(context, builder, value) for kind, value in pairs)

    def intrinsic(self, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments, **options)

    def broadcast(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, LANES)(ir.Undefined)
        first = self.builder.insert_element(empty, value, cgutils.int32_t(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, LANES)(None))

    def address(self, array: Any, index: Any) -> Any:
        kind = ir.VectorType(array.data.type.pointee, LANES)
        return self.builder.bitcast(self.builder.gep(array.data, [index]), kind.as_pointer())

    def load(self, array: Any, index: Any, mask: Any) -> Any:
        address = self.address(array, index)
        kind = address.type.pointee
        if mask is None:
            values = self.builder.load(address, align=4)
        else:
            name = f"llvm.masked.load.v{LANES}{kind.element.intrinsic_name}.p0"
            values = self.intrinsic(name, kind, address, cgutils.int32_t(4), mask, kind(None))
        return values if kind == DOUBLES else self.builder.fpext(values, DOUBLES)

    def store(self, values: Any, index: Any, mask: Any) -> None:
        address = self.address(self.x, index)
        if mask is None:
            self.builder.store(values, address, align=8)
        else:
            name = f"llvm.masked.store.v{LANES}f64.p0"
            self.intrinsic(name, ir.VoidType(), values, address, cgutils.int32_t(8), mask)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.intrinsic(f"llvm.fmuladd.v{LANES}f64", DOUBLES, a, b, c)

    def _no_unrolling(self) -> Any:
        """LLVM would unroll again, and end each short row with a cascade of remainder loops."""
        module = self.builder.module
        hint = module.add_metadata(["llvm.loop.unroll.disable"])
        node = ir.values.MDValue(module, [hint], str(len(module.metadata)))
        node.operands = (node, hint)  # a loop's node begins with itself
        return node

    def loop(self, body: Callable[[int, Any, Any], Any]) -> None:
        """Emit body(unrolled copy, index, mask) over all of x."""
        builder, length, done = self.builder, self.x.nitems, INDEX(0)
        for copies in (UNROLL, 1):
            end = builder.and_(length, INDEX(-copies * LANES))
            with cgutils.for_range_slice(builder, done, end, INDEX(copies * LANES)) as (index, _):
                latch = builder.block
                for copy in range(copies):
                    body(copy, builder.add(index, INDEX(copy * LANES)), None)
            latch.terminator.set_metadata("llvm.loop", self._no_unrolling())
            done = end
        lanes = ir.VectorType(INDEX, LANES)(list(range(LANES)))
        with builder.if_then(builder.icmp_signed("<", done, length)):
            body(1, done, builder.icmp_signed("<", lanes, self.broadcast(builder.sub(length, done))))

    def swapped(self, pairs: Any) -> Any:
        return self.builder.shuffle_vector(
            pairs, pairs, ir.VectorType(cgutils.int32_t, LANES)([lane ^ 1 for lane in range(LANES)])
        )

    def sums(self, count: int, factors: Callable[[Any, Any], list[tuple[Any, Any]]]) -> list[Any]:
        """The lanes' sums of `count` products, whose pairs of factors are factors(index, mask)."""
        builder = self.builder
        sums = [[cgutils.alloca_once_value(builder, DOUBLES(None)) for _ in range(UNROLL)] for _ in range(count)]

        def body(copy: int, index: Any, mask: Any) -> None:
            for pair, own in zip(factors(index, mask), sums, strict=True):
                builder.store(self.multiply_add(*pair, builder.load(own[copy])), own[copy])

        self.loop(body)
        return [self._in_pairs(list(map(builder.load, own))) for own in sums]

    def products(self, *views: Callable[[Any], Any]) -> list[Any]:
        """For each view of x, the lanes' sums of a view(x)."""

        def factors(index: Any, mask: Any) -> list[tuple[Any, Any]]:
            a, x = self.load(self.a, index, mask), self.load(self.x, index, mask)
            return [(a, view(x)) for view in views]

        return self.sums(len(views), factors)

    def _in_pairs(self, terms: list[Any]) -> Any:
        if not (half := len(terms) // 2):
            return terms[0]
        return self.builder.fadd(self._in_pairs(terms[:half]), self._in_pairs(terms[half:]), flags=IN_ORDER)

    def total(self, lanes: Any) -> Any:
        while half := lanes.type.count // 2:
            places = (ir.VectorType(cgutils.int32_t, half)(list(range(first, first + half))) for first in (0, half))
            lanes = self._in_pairs([self.builder.shuffle_vector(lanes, lanes, own) for own in places])
        return self.builder.extract_element(lanes, cgutils.int32_t(0))

    def updated(self, ahead: Any, new: Callable[[Any, Any], Any], index: Any, mask: Any) -> Any:
        """Some entries of x = new(a, x), while the array `ahead` is prefetched."""
        _prefetch(self.builder, ahead, index)
        self.store(x := new(self.load(self.a, index, mask), self.load(self.x, index, mask)), index, mask)
        return x

    def update(self, ahead: Any, new: Callable[[Any, Any], Any]) -> None:
        self.loop(lambda _, index, mask: self.updated(ahead, new, index, mask))


def _contiguous(*arrays: Any) -> bool:
    return all(array.layout == "C" and array.ndim == 1 for array in arrays) and arrays[-1].dtype == types.float64


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Begin to bring array.flat[index] into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _prefetch(builder, context.make_array(array)(context, builder, arguments[0]), arguments[1])

    return types.void(array, types.intp), generate


@intrinsic
def dot(_: Any, a: Any, x: Any) -> Any:
    """<a, x>. Here and below, a may be float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(context, builder, signature, arguments)
        return v.total(*v.products(lambda x: x))

    return (types.float64(a, x), generate) if _contiguous(a, x) else None


@intrinsic
def complex_dot(_: Any, a: Any, x: Any) -> Any:
    """a.x, for arrays of (real, imaginary) pairs."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(context, builder, signature, arguments)
        straight, crossed = v.products(lambda x: x, v.swapped)
        result = context.make_complex(builder, types.complex128)
        result.real, result.imag = v.total(builder.fmul(straight, CONJUGATE)), v.total(crossed)
        return result._getvalue()

    return (types.complex128(a, x), generate) if _contiguous(a, x) else None


@intrinsic
def axpy_prefetching(_: Any, factor: Any, upcoming: Any, a: Any, x: Any) -> Any:
    """x += factor a, while an array like a is brought into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = _Vectors(context, builder, signature, arguments)
        factors, ahead = v.broadcast(arguments[0]), context.make_array(upcoming)(context, builder, arguments[1])
        v.update(ahead, lambda a, x: v.multiply_add(factors, a, x))

    return (types.void(types.float64, upcoming, a, x), generate) if _contiguous(upcoming, a, x) else None


@intrinsic
def axpy_then_dot(_: Any, factor: Any, upcoming: Any, other: Any, a: Any, x: Any) -> Any:
    """`axpy_prefetching`, and dot(other, x) in the same pass."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(context, builder, signature, arguments)
        ahead, second = (context.make_array(other)(context, builder, own) for own in arguments[1:3])
        moved = partial(v.updated, ahead, partial(v.multiply_add, v.broadcast(arguments[0])))
        return v.total(*v.sums(1, lambda index, mask: [(v.load(second, index, mask), moved(index, mask))]))

    signature = types.float64(types.float64, upcoming, other, a, x)
    return (signature, generate) if _contiguous(upcoming, other, a, x) else None


@intrinsic
def complex_axpy_prefetching(_: Any, real: Any, imaginary: Any, upcoming: Any, a: Any, x: Any) -> Any:
    """x += (real + i imaginary) conj(a), for arrays of (real, imaginary) pairs."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = _Vectors(context, builder, signature, arguments)
        straight, crossed = builder.fmul(v.broadcast(arguments[0]), CONJUGATE), v.broadcast(arguments[1])
        ahead = context.make_array(upcoming)(context, builder, arguments[2])
        v.update(ahead, lambda a, x: v.multiply_add(straight, a, v.multiply_add(crossed, v.swapped(a), x)))

    signature = types.void(types.float64, types.float64, upcoming, a, x)
    return (signature, generate) if _contiguous(upcoming, a, x) else None
