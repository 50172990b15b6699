"""SIMD loads and stores that rearrange: between channels, scattered places, records and bits."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .simd import (
    FLOATS,
    MOST_LANES,
    SHORTS,
    SIMD_WIDTH,
    WORD,
    address,
    converted,
    intrinsic,
    is_flat,
    read,
    repeated,
    shuffled,
)

RECORD = 8  # Values.
_LANE = ir.IntType(32)


@intrinsic
def load_pixels(typing: Any, array: Any, at: Any) -> Any:
    """`SIMD_WIDTH` pixels of three channels from a flat array, as float32 lanes for each channel."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mixed = read(context, builder, signature.args, values, 3 * SIMD_WIDTH)
        channels = [shuffled(builder, mixed, mixed, range(first, 3 * SIMD_WIDTH, 3)) for first in range(3)]
        floats = [converted(builder, channel, array.dtype, types.float32) for channel in channels]
        return context.make_tuple(builder, signature.return_type, floats)

    return (types.UniTuple(FLOATS, 3)(array, at), generate) if is_flat(array) else None


def _runs(
    context: Any, builder: Any, signature: Any, values: Any, count: int, lanes: int = SIMD_WIDTH
) -> list[Any]:
    """For (array, places, at, shift): `count` values from each lane's place on."""
    array, places, _, shift = signature.args[:4]
    moved, runs = context.cast(builder, values[3], shift, types.intp), []
    for lane in range(lanes):
        at = builder.add(values[2], values[2].type(lane))
        place = builder.extract_element(
            read(context, builder, (places, types.intp), (values[1], at), 1), _LANE(0)
        )
        start = builder.add(context.cast(builder, place, places.dtype, types.intp), moved)
        runs.append(read(context, builder, (array, types.intp), (values[0], start), count))
    return runs


def _joined(builder: Any, runs: list[Any], lane: Any) -> Any:
    """A vector with the bits of one run in each lane."""
    found = ir.VectorType(lane, len(runs))(ir.Undefined)
    for index, run in enumerate(runs):
        found = builder.insert_element(found, builder.bitcast(run, lane), _LANE(index))
    return found


def _gathered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    runs = _runs(context, builder, signature, values, 1)
    found = _joined(builder, runs, runs[0].type.element)
    return converted(builder, found, signature.args[0].dtype, types.float32)


@intrinsic
def gather(typing: Any, array: Any, places: Any, at: Any, shift: Any) -> Any:
    """``array[places[at : at + SIMD_WIDTH] + shift]`` as float32.

    It loads one value at a time, which most processors do faster than their own gather instruction.
    """
    return FLOATS(array, places, types.intp, types.intp), _gathered


@intrinsic
def gather_three(typing: Any, array: Any, places: Any, at: Any, shift: Any, apart: Any) -> Any:
    """`gather` at ``shift - apart``, `shift` and ``shift + apart``.

    In int16 they must be 1 apart, and take one load of four values a lane.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifts = builder.sub(values[3], values[4]), values[3], builder.add(values[3], values[4])
        if array.dtype != types.int16:
            floats = [_gathered(context, builder, signature, (*values[:3], moved)) for moved in shifts]
            return context.make_tuple(builder, signature.return_type, floats)
        values = *values[:3], shifts[0]
        words = _joined(builder, _runs(context, builder, signature, values, 4), ir.IntType(WORD))
        pairs = builder.bitcast(words, ir.VectorType(_LANE, 2 * SIMD_WIDTH))
        first, second = (shuffled(builder, pairs, pairs, range(at, 2 * SIMD_WIDTH, 2)) for at in (0, 1))
        half = first.type([16] * SIMD_WIDTH)
        three = builder.shl(first, half), first, builder.shl(second, half)
        floats = [converted(builder, builder.ashr(one, half), types.int32, types.float32) for one in three]
        return context.make_tuple(builder, signature.return_type, floats)

    return types.UniTuple(FLOATS, 3)(array, places, types.intp, types.intp, types.intp), generate


@intrinsic
def gather_three_whole(typing: Any, array: Any, places: Any, at: Any, shift: Any) -> Any:
    """`gather_three` of neighbours, as `MOST_LANES` lanes of int16. It reads 5 values past the third."""

    def zipped(builder: Any, two: list[Any], run: int, start: int) -> Any:
        """Runs from each in turn, within each half of the vector: one instruction."""
        order = [
            half + side + first + at
            for half in (0, 8)
            for first in range(start, start + 4, run)
            for side in (0, MOST_LANES)
            for at in range(run)
        ]
        return shuffled(builder, two[0], two[1], order)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = *values[:3], builder.sub(values[3], values[3].type(1))
        runs = _runs(context, builder, signature, values, 8, MOST_LANES)
        ones = [shuffled(builder, runs[lane], runs[lane + 8], range(MOST_LANES)) for lane in range(8)]
        twos = [zipped(builder, ones[first : first + 2], 1, 0) for first in range(0, 8, 2)]
        early, late = ([zipped(builder, two, 2, start) for two in (twos[:2], twos[2:])] for start in (0, 4))
        three = zipped(builder, early, 4, 0), zipped(builder, early, 4, 4), zipped(builder, late, 4, 0)
        return context.make_tuple(builder, signature.return_type, three)

    return types.UniTuple(SHORTS, 3)(array, places, types.intp, types.intp), generate


@intrinsic
def store_records(typing: Any, array: Any, first: Any, fields: Any) -> Any:
    """Write `RECORD` vectors of whole floats as an int16 record for each lane, from record `first` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = [
            converted(builder, field, types.float32, types.int32)
            for field in cgutils.unpack_tuple(builder, values[2])
        ]
        low, half = (whole[0].type([number] * SIMD_WIDTH) for number in (0xFFFF, 16))
        a, b, c, d = (
            builder.or_(builder.and_(whole[at], low), builder.shl(whole[at + 1], half))
            for at in range(0, RECORD, 2)
        )
        early, late = (
            shuffled(builder, one, other, range(2 * SIMD_WIDTH)) for one, other in ((a, b), (c, d))
        )
        records = shuffled(
            builder, early, late, [at // 4 + at % 4 * SIMD_WIDTH for at in range(4 * SIMD_WIDTH)]
        )
        start = builder.mul(values[1], values[1].type(RECORD))
        pointer, vector = address(context, builder, signature.args, (values[0], start), RECORD * SIMD_WIDTH)
        builder.store(builder.bitcast(records, vector), pointer, align=1)

    fits = len(fields) == RECORD and array.dtype == types.int16
    return (types.void(array, types.intp, fields), generate) if fits else None


@intrinsic
def add_record(typing: Any, sums: Any, into: Any, records: Any, number: Any, extra: Any) -> Any:
    """Add a record of int16 to one of int32, and `extra` to its first field. Both go by their numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target, source = (
            (values[at], builder.mul(values[at + 1], values[at + 1].type(RECORD))) for at in (0, 2)
        )
        more = converted(
            builder, read(context, builder, signature.args[2:], source, RECORD), records.dtype, sums.dtype
        )
        more = builder.add(more, builder.insert_element(more.type(None), values[4], _LANE(0)))
        pointer, vector = address(context, builder, signature.args, target, RECORD)
        builder.store(builder.add(builder.load(pointer, align=1, typ=vector), more), pointer, align=1)

    return types.void(sums, types.intp, records, types.intp, types.int32), generate


@intrinsic
def bytes_from(typing: Any, array: Any, at: Any, lowest: Any) -> Any:
    """A word with a bit for each of ``array[at : at + WORD]``, set where the byte is `lowest` or more."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low = repeated(builder, builder.trunc(values[2], ir.IntType(8)), WORD)
        found = builder.icmp_unsigned(">=", read(context, builder, signature.args, values, WORD), low)
        return builder.bitcast(found, ir.IntType(WORD))

    return (
        (types.uint64(array, at, types.intp), generate)
        if is_flat(array) and array.dtype == types.uint8
        else None
    )


@intrinsic
def store_bits(typing: Any, array: Any, at: Any, word: Any) -> Any:
    """The inverse of `bytes_from`: a byte of 0 or 1 for each bit of a word."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, vector = address(context, builder, signature.args, values, WORD)
        flags = builder.bitcast(values[2], ir.VectorType(ir.IntType(1), WORD))
        builder.store(builder.zext(flags, vector), pointer, align=1)

    return (
        (types.void(array, at, types.uint64), generate)
        if is_flat(array) and array.dtype == types.uint8
        else None
    )
