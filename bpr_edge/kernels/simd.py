"""SIMD: a run of float32 values that compiled code treats as one number, and bit tricks on 64-bit words.

Written with these, a stage keeps a whole window in registers and stays vectorised whatever loops and
branches surround it. LLVM maps the lanes to what the processor has: AVX-512, AVX2, SSE or NEON.
Arithmetic and comparisons use Python's operators, and a plain number stands for itself in every lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numba.extending
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from .cache import CHECKS_BOUNDS
from .compiling import HAS_WIDE_REGISTERS

# More lanes than a register holds would spill a window's values to memory.
SIMD_WIDTH = 16 if HAS_WIDE_REGISTERS else 8
WORD = 64

# Neither exists outside compiled code. The names are for annotations.
Simd: TypeAlias = Any
Mask: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), SIMD_WIDTH)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator. Callers leave out the first parameter, which its own annotations do not know."""
    return numba.extending.intrinsic(definition)


class _VectorType(types.Type):
    pass


_lanes, _mask = _VectorType("Simd"), _VectorType("LaneMask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _lanes else _FLAGS)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


def _shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    """The elements of two vectors, laid end to end, in this order."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(list(order)))


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's code generator for `emit(builder, *vectors)`, with plain numbers spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if isinstance(kind, _VectorType)
            else _repeated(builder, context.cast(builder, value, kind, types.float32), SIMD_WIDTH)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{SIMD_WIDTH}f32"), vectors
        )

    return emit


def _define_operator(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return result if operand in (left, right) else None

    type_callable(function)(lambda context: typer)
    for pair in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(function, *pair)(_lowered(emit))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


for _function, _operand, _result, _emit in (
    (operator.add, _lanes, _lanes, ir.IRBuilder.fadd),
    (operator.sub, _lanes, _lanes, ir.IRBuilder.fsub),
    (operator.mul, _lanes, _lanes, ir.IRBuilder.fmul),
    (operator.truediv, _lanes, _lanes, ir.IRBuilder.fdiv),
    (operator.lt, _lanes, _mask, _comparison("<")),
    (operator.gt, _lanes, _mask, _comparison(">")),
    (operator.ge, _lanes, _mask, _comparison(">=")),
    (operator.eq, _lanes, _mask, _comparison("==")),
    (operator.and_, _mask, _mask, ir.IRBuilder.and_),
    (operator.or_, _mask, _mask, ir.IRBuilder.or_),
):
    _define_operator(_function, _operand, _result, _emit)


def _pick(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(sign, left, right), left, right)


def _folded(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            halves = (_shuffled(builder, vector, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return _lanes(number), _lowered(lambda builder, vector: vector)


@intrinsic
def absolute(typing: Any, values: Any) -> Any:
    return _lanes(values), _lowered(_llvm("fabs"))


@intrinsic
def root(typing: Any, values: Any) -> Any:
    return _lanes(values), _lowered(_llvm("sqrt"))


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    return _lanes(left, right, addend), _lowered(_llvm("fmuladd"))


@intrinsic
def larger(typing: Any, left: Any, right: Any) -> Any:
    """Where either is NaN, the right one."""
    return _lanes(left, right), _lowered(_pick(">"))


@intrinsic
def smaller(typing: Any, left: Any, right: Any) -> Any:
    """Where either is NaN, the right one."""
    return _lanes(left, right), _lowered(_pick("<"))


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _lanes(mask, chosen, otherwise), _lowered(ir.IRBuilder.select)


@intrinsic
def sideways(typing: Any, before: Any, own: Any, after: Any) -> Any:
    """Of three runs of lanes in a row: the middle one, shifted by -2, -1, 1 and 2 places.

    That is twice as fast as loading them again, off a cache line.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        runs = [
            _shuffled(builder, values[at], values[at + 1], range(first, first + SIMD_WIDTH))
            for at, first in ((0, SIMD_WIDTH - 2), (0, SIMD_WIDTH - 1), (1, 1), (1, 2))
        ]
        return context.make_tuple(builder, signature.return_type, runs)

    return types.UniTuple(_lanes, 4)(before, own, after), generate


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(builder: Any, flags: Any) -> Any:
        return cgutils.is_not_null(builder, builder.bitcast(flags, ir.IntType(SIMD_WIDTH)))

    return types.boolean(mask), _lowered(emit)


@intrinsic
def total(typing: Any, values: Any) -> Any:
    return types.float32(values), _lowered(_folded(ir.IRBuilder.fadd))


@intrinsic
def largest(typing: Any, values: Any) -> Any:
    return types.float32(values), _lowered(_folded(_pick(">")))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    """A pointer to a vector at an element of a flat array, checked when Numba checks bounds."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    if CHECKS_BOUNDS:
        for end in at, builder.add(at, at.type(vector.count - 1)):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


def _is_flat(array: Any, dtype: Any) -> bool:
    return bool(array.dtype == dtype and array.ndim == 1 and array.layout == "C")


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """``array[at : at + SIMD_WIDTH]`` of a flat float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _FLOATS), align=4, typ=_FLOATS)

    return (_lanes(array, at), generate) if _is_flat(array, types.float32) else None


@intrinsic
def load_pixels(typing: Any, array: Any, at: Any) -> Any:
    """`SIMD_WIDTH` pixels of three channels from a flat array, as lanes for each channel."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(array.dtype), 3 * SIMD_WIDTH)
        mixed = builder.load(_address(context, builder, signature, values, vector), align=1, typ=vector)
        channels = [_shuffled(builder, mixed, mixed, range(first, 3 * SIMD_WIDTH, 3)) for first in range(3)]
        if array.dtype != types.float32:
            channels = [builder.uitofp(channel, _FLOATS) for channel in channels]
        return context.make_tuple(builder, signature.return_type, channels)

    fits = any(_is_flat(array, dtype) for dtype in (types.float32, types.uint8, types.uint16))
    return (types.UniTuple(_lanes, 3)(array, at), generate) if fits else None


@intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """``array[at : at + SIMD_WIDTH] = lanes``, for a flat array of float32, or of uint8 if the values fit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[2]
        if array.dtype == types.uint8:
            whole = builder.fptosi(vector, ir.VectorType(ir.IntType(32), SIMD_WIDTH))
            vector = builder.trunc(whole, ir.VectorType(ir.IntType(8), SIMD_WIDTH))
        builder.store(vector, _address(context, builder, signature, values, vector.type), align=1)

    fits = _is_flat(array, types.float32) or _is_flat(array, types.uint8)
    return (types.void(array, at, lanes), generate) if fits else None


@intrinsic
def bytes_from(typing: Any, array: Any, at: Any, lowest: Any) -> Any:
    """A word with a bit for each of ``array[at : at + WORD]``, set where the byte is `lowest` or more."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WORD)
        found = builder.load(_address(context, builder, signature, values, vector), align=1, typ=vector)
        low = _repeated(builder, builder.trunc(values[2], vector.element), WORD)
        return builder.bitcast(builder.icmp_unsigned(">=", found, low), ir.IntType(WORD))

    return (types.uint64(array, at, types.intp), generate) if _is_flat(array, types.uint8) else None


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.intp(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The place of the lowest set bit, or 64."""
    return types.intp(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def pick(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """``chosen if condition else otherwise`` for words, never as a branch, which would be mispredicted."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choice = builder.select(*values)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.uint64(types.boolean, types.uint64, types.uint64), generate


@intrinsic
def shifted_pair(typing: Any, high: Any, low: Any, places: Any) -> Any:
    """The low word of two that are shifted right as one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.fshr.i64"), values)

    return types.uint64(types.uint64, types.uint64, types.uint64), generate
