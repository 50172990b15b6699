"""SIMD: a register of values that compiled code treats as one number.

Written with these, a stage keeps a whole window in registers and stays vectorised whatever loops and
branches surround it. LLVM maps them to what the processor has: AVX-512, AVX2, SSE or NEON.
Arithmetic and comparisons use Python's operators, and a plain number stands for itself in every lane.

The lane type follows the array that was loaded, so one source serves for float32 and for int16, which wraps.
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

# Lanes of float32. More than a register holds would spill a window's values to memory.
SIMD_WIDTH = 16 if HAS_WIDE_REGISTERS else 8
MOST_LANES = 16
WORD = 64

# Neither exists outside compiled code. The names are for annotations.
Simd: TypeAlias = Any
Mask: TypeAlias = Any
Emitter = Callable[..., Any]


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator. Callers leave out the first parameter, which its own annotations do not know."""
    return numba.extending.intrinsic(definition)


class _Vector(types.Type):
    def __init__(self, lane: Any, count: int, is_mask: bool = False) -> None:
        self.lane, self.count, self.is_mask = lane, count, is_mask
        super().__init__(f"{'Mask' if is_mask else 'Simd'}({lane} x {count})")


FLOATS, SHORTS = _Vector(types.float32, SIMD_WIDTH), _Vector(types.int16, MOST_LANES)
_BY_LANE = {types.float32: FLOATS, types.int16: SHORTS}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        lane = ir.IntType(1) if kind.is_mask else manager.lookup(kind.lane).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _values_of(*kinds: Any) -> Any:
    """The vector type that some operands share, if any is a vector or a mask."""
    return next((_BY_LANE[kind.lane] for kind in kinds if isinstance(kind, _Vector)), None)


def _is_float(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _integers(vector: Any, bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), vector.type.count)


def repeated(builder: Any, value: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


def shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    """The elements of two vectors, laid end to end, in this order."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(list(order)))


def _lowered(emit: Emitter) -> Emitter:
    """Numba's code generator for `emit(builder, *vectors)`, with plain numbers spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shared = _values_of(*signature.args, signature.return_type)
        vectors = [
            value
            if isinstance(kind, _Vector)
            else repeated(builder, context.cast(builder, value, kind, shared.lane), shared.count)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _either(floats: Emitter, integers: Emitter) -> Emitter:
    return lambda builder, *vectors: (floats if _is_float(vectors[0]) else integers)(builder, *vectors)


def _llvm(name: str) -> Emitter:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{SIMD_WIDTH}f32")
        return builder.call(function, vectors)

    return emit


def _compared(sign: str) -> Emitter:
    return _either(
        lambda builder, left, right: builder.fcmp_ordered(sign, left, right),
        lambda builder, left, right: builder.icmp_signed(sign, left, right),
    )


def _picked(sign: str) -> Emitter:
    return lambda builder, left, right: builder.select(_compared(sign)(builder, left, right), left, right)


def _define_operator(function: Any, gives_mask: bool, emit: Emitter) -> None:
    def typer(left: Any, right: Any) -> Any:
        shared = _values_of(left, right)
        return None if shared is None else _Vector(shared.lane, shared.count, gives_mask)

    type_callable(function)(lambda context: typer)
    for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *pair)(_lowered(emit))


_ADD = _either(ir.IRBuilder.fadd, ir.IRBuilder.add)
for _operator in (
    (operator.add, False, _ADD),
    (operator.sub, False, _either(ir.IRBuilder.fsub, ir.IRBuilder.sub)),
    (operator.mul, False, _either(ir.IRBuilder.fmul, ir.IRBuilder.mul)),
    (operator.truediv, False, ir.IRBuilder.fdiv),
    (operator.lt, True, _compared("<")),
    (operator.gt, True, _compared(">")),
    (operator.ge, True, _compared(">=")),
    (operator.eq, True, _compared("==")),
    (operator.and_, True, ir.IRBuilder.and_),
    (operator.or_, True, ir.IRBuilder.or_),
):
    _define_operator(*_operator)


def _lanewise(emit: Emitter, *operands: Any) -> Any:
    return _values_of(*operands)(*operands), _lowered(emit)


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The number in every lane, as float32."""
    return FLOATS(number), _lowered(lambda builder, vector: vector)


@intrinsic
def spread_like(typing: Any, array: Any, number: Any) -> Any:
    """The number in every lane, in the lane type of an array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return repeated(builder, context.cast(builder, values[1], number, array.dtype), kind.count)

    kind = _BY_LANE[array.dtype]
    return kind(array, number), generate


@intrinsic
def lanes_of(typing: Any, array: Any) -> Any:
    """How many of an array's values one `load` takes."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, _BY_LANE[array.dtype].count
    )


@intrinsic
def is_whole(typing: Any, array: Any) -> Any:
    """Whether an array's lanes are int16. It is known when compiling, so the other case costs nothing."""
    return types.boolean(
        array
    ), lambda *_: cgutils.true_bit if array.dtype == types.int16 else cgutils.false_bit


@intrinsic
def absolute(typing: Any, values: Any) -> Any:
    def of_integers(builder: Any, vector: Any) -> Any:
        return _picked(">")(builder, vector, builder.sub(vector.type(None), vector))

    return _lanewise(_either(_llvm("fabs"), of_integers), values)


@intrinsic
def root(typing: Any, values: Any) -> Any:
    return _lanewise(_llvm("sqrt"), values)


@intrinsic
def nearest_whole(typing: Any, values: Any) -> Any:
    """Halves go to the even number, so the sign makes no difference."""
    return _lanewise(_llvm("rint"), values)


@intrinsic
def float_bits(typing: Any, values: Any) -> Any:
    """The bits of each float32, read as a whole number."""
    return _lanewise(lambda builder, x: builder.sitofp(builder.bitcast(x, _integers(x, 32)), x.type), values)


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    emit = _either(_llvm("fmuladd"), lambda builder, a, b, c: builder.add(builder.mul(a, b), c))
    return _lanewise(emit, left, right, addend)


@intrinsic
def share_of(typing: Any, values: Any, share: Any) -> Any:
    """``values * share`` for a share from 0 to under 0.5. Integers round towards zero."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        vector, factor = operands[0], context.cast(builder, operands[1], share, types.float32)
        if _is_float(vector):
            return builder.fmul(vector, repeated(builder, factor, values.count))
        short, wide = vector.type, _integers(vector, 32)
        # Odd, so that no product but zero is whole, and the floor of a negative one is always 1 too low.
        fixed = builder.fptosi(builder.fmul(factor, factor.type(2**16)), short.element)
        fixed = repeated(builder, builder.or_(fixed, short.element(1)), values.count)
        product = builder.mul(builder.sext(vector, wide), builder.sext(fixed, wide))
        floor = builder.trunc(builder.lshr(product, wide([16] * values.count)), short)
        return builder.sub(floor, builder.ashr(vector, short([15] * values.count)))

    return values(values, share), generate


@intrinsic
def larger(typing: Any, left: Any, right: Any) -> Any:
    """Where either is NaN, the right one."""
    return _lanewise(_picked(">"), left, right)


@intrinsic
def smaller(typing: Any, left: Any, right: Any) -> Any:
    """Where either is NaN, the right one."""
    return _lanewise(_picked("<"), left, right)


@intrinsic
def clipped(typing: Any, values: Any, lowest: Any, highest: Any) -> Any:
    """NaN becomes the lowest."""
    return _lanewise(
        lambda b, x, low, high: _picked("<")(b, _picked(">")(b, x, low), high), values, lowest, highest
    )


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _lanewise(ir.IRBuilder.select, mask, chosen, otherwise)


@intrinsic
def lane_bits(typing: Any, mask: Any) -> Any:
    """A word with a bit for each lane, the first lane lowest."""

    def emit(builder: Any, flags: Any) -> Any:
        return builder.zext(builder.bitcast(flags, ir.IntType(mask.count)), ir.IntType(WORD))

    return types.uint64(mask), _lowered(emit)


def _folded(combine: Emitter, values: Any, widen: bool) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        if widen and not _is_float(vector):
            vector = builder.sext(vector, _integers(vector, 32))
        while (half := vector.type.count // 2) > 0:
            halves = (shuffled(builder, vector, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *halves)
        first = builder.extract_element(vector, ir.IntType(32)(0))
        return first if _is_float(vector) else builder.sitofp(first, ir.FloatType())

    return types.float32(values), _lowered(emit)


@intrinsic
def total(typing: Any, values: Any) -> Any:
    return _folded(_ADD, values, widen=True)


@intrinsic
def largest(typing: Any, values: Any) -> Any:
    return _folded(_picked(">"), values, widen=False)


def is_flat(array: Any) -> bool:
    return bool(array.ndim == 1 and array.layout == "C")


def address(context: Any, builder: Any, kinds: Any, values: Any, count: int) -> tuple[Any, Any]:
    """For (array, index): a pointer to `count` elements, and their type. Checked if Numba checks bounds."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    at = context.cast(builder, values[1], kinds[1], types.intp)
    if CHECKS_BOUNDS:
        for end in at, builder.add(at, at.type(count - 1)):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(context.get_data_type(kinds[0].dtype), count)
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer()), vector


def read(context: Any, builder: Any, kinds: Any, values: Any, count: int) -> Any:
    pointer, vector = address(context, builder, kinds, values, count)
    return builder.load(pointer, align=1, typ=vector)


def converted(builder: Any, vector: Any, lane: Any, wanted: Any) -> Any:
    """A vector of one Numba type of lane as another. The values must fit."""
    if lane == wanted:
        return vector
    if lane == types.float32:
        vector, lane = builder.fptosi(vector, _integers(vector, 32)), types.int32
    if wanted == types.float32:
        floats = ir.VectorType(ir.FloatType(), vector.type.count)
        return (builder.sitofp if lane.signed else builder.uitofp)(vector, floats)
    if wanted.bitwidth == lane.bitwidth:
        return vector
    widen = builder.sext if lane.signed else builder.zext
    return (widen if wanted.bitwidth > lane.bitwidth else builder.trunc)(
        vector, _integers(vector, wanted.bitwidth)
    )


def _loading(array: Any, at: Any, kind: _Vector) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return converted(
            builder, read(context, builder, signature.args, values, kind.count), array.dtype, kind.lane
        )

    return (kind(array, at), generate) if is_flat(array) else None


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """``array[at : at + lanes_of(array)]`` of a flat array of float32 or int16."""
    return _loading(array, at, _BY_LANE[array.dtype])


@intrinsic
def load_floats(typing: Any, array: Any, at: Any) -> Any:
    """``array[at : at + SIMD_WIDTH]`` of a flat array of any type, as float32."""
    return _loading(array, at, FLOATS)


@intrinsic
def load_like(typing: Any, array: Any, at: Any, other: Any) -> Any:
    """`load` from a flat array of any type, in the lane type of another."""
    if found := _loading(array, at, kind := _BY_LANE[other.dtype]):
        return kind(array, at, other), found[1]
    return None


@intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write the lanes to a flat array from `at` on, in its type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, _ = address(context, builder, signature.args, values, lanes.count)
        builder.store(converted(builder, values[2], lanes.lane, array.dtype), pointer, align=1)

    return (types.void(array, at, lanes), generate) if is_flat(array) else None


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
