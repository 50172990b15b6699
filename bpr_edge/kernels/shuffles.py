"""SIMD loads and stores that rearrange: between channels, scattered places, records and bits."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .simd import (
    FLOATS,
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


@intrinsic
def gather(typing: Any, array: Any, places: Any, at: Any, shift: Any) -> Any:
    """``array[places[at : at + SIMD_WIDTH] + shift]`` as float32. The shift is one number, or whole lanes.

    It loads one value at a time, which most processors do faster than their own gather instruction.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = ir.VectorType(context.get_data_type(array.dtype), SIMD_WIDTH)(ir.Undefined)
        shifts = converted(builder, values[3], types.float32, types.int32) if shift == FLOATS else None
        for lane in range(SIMD_WIDTH):
            place = _element(
                context, builder, places, values[1], builder.add(values[2], values[2].type(lane))
            )
            if shifts is None:
                moved = context.cast(builder, values[3], shift, types.intp)
            else:
                moved = context.cast(
                    builder, builder.extract_element(shifts, _LANE(lane)), types.int32, types.intp
                )
            index = builder.add(context.cast(builder, place, places.dtype, types.intp), moved)
            found = builder.insert_element(
                found, _element(context, builder, array, values[0], index), _LANE(lane)
            )
        return converted(builder, found, array.dtype, types.float32)

    return FLOATS(array, places, types.intp, shift), generate


@intrinsic
def gather_three(typing: Any, array: Any, places: Any, at: Any, shift: Any) -> Any:
    """`gather` at ``shift - 1``, ``shift`` and ``shift + 1``, with one load of four values a lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        runs = []
        for lane in range(SIMD_WIDTH):
            place = _element(
                context, builder, places, values[1], builder.add(values[2], values[2].type(lane))
            )
            middle = builder.add(context.cast(builder, place, places.dtype, types.intp), values[3])
            runs.append(
                read(
                    context, builder, (array, types.intp), (values[0], builder.sub(middle, middle.type(1))), 4
                )
            )
        while len(runs) > 1:
            order = range(2 * runs[0].type.count)
            runs = [
                shuffled(builder, runs[first], runs[first + 1], order) for first in range(0, len(runs), 2)
            ]
        three = [shuffled(builder, runs[0], runs[0], range(first, 4 * SIMD_WIDTH, 4)) for first in range(3)]
        floats = [converted(builder, one, array.dtype, types.float32) for one in three]
        return context.make_tuple(builder, signature.return_type, floats)

    return types.UniTuple(FLOATS, 3)(array, places, types.intp, types.intp), generate


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.extract_element(read(context, builder, (kind, types.intp), (array, index), 1), _LANE(0))


def _interleaved(builder: Any, vectors: list[Any]) -> list[Any]:
    """Transpose a power of two of vectors, by perfect shuffles: their first lanes, then their second, …"""
    count, half = vectors[0].type.count, len(vectors) // 2
    orders = [[start + lane // 2 + lane % 2 * count for lane in range(count)] for start in (0, count // 2)]
    for _ in range(half.bit_length()):
        vectors = [
            shuffled(builder, vectors[at], vectors[at + half], order)
            for at in range(half)
            for order in orders
        ]
    return vectors


@intrinsic
def store_records(typing: Any, array: Any, first: Any, fields: Any) -> Any:
    """Write `RECORD` float32 vectors as one record for each lane, from record number `first` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            converted(builder, v, types.float32, array.dtype)
            for v in cgutils.unpack_tuple(builder, values[2])
        ]
        start = builder.mul(values[1], values[1].type(RECORD))
        for index, vector in enumerate(_interleaved(builder, vectors)):
            at = builder.add(start, start.type(index * SIMD_WIDTH))
            builder.store(
                vector, address(context, builder, signature.args, (values[0], at), SIMD_WIDTH)[0], align=1
            )

    return (types.void(array, types.intp, fields), generate) if len(fields) == RECORD else None


@intrinsic
def add_record(typing: Any, sums: Any, into: Any, records: Any, number: Any) -> Any:
    """Add a record of narrow integers to one of wider ones. Both are given by their numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target, source = (
            (values[at], builder.mul(values[at + 1], values[at + 1].type(RECORD))) for at in (0, 2)
        )
        more = converted(
            builder, read(context, builder, signature.args[2:], source, RECORD), records.dtype, sums.dtype
        )
        pointer, vector = address(context, builder, signature.args, target, RECORD)
        builder.store(builder.add(builder.load(pointer, align=1, typ=vector), more), pointer, align=1)

    return types.void(sums, types.intp, records, types.intp), generate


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
