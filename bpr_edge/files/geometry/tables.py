"""Columns of numbers as CSV and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

ROWS_AT_ONCE = 1 << 16


def csv_bytes(columns: Mapping[str, NDArray[Any]]) -> bytes:
    """A line of headings, and a line for each row. A missing value is an empty cell."""
    parts = [",".join(columns).encode() + b"\n"]
    for top in range(0, len(next(iter(columns.values()))), ROWS_AT_ONCE):
        rows = list(
            zip(*(column[top : top + ROWS_AT_ONCE].tolist() for column in columns.values()), strict=True)
        )
        # Rows of numbers in JSON are CSV but for the brackets, and its encoder is many times faster.
        parts.append(to_json(rows)[2:-2].replace(b"],[", b"\n").replace(b"NaN", b"") + b"\n")
    return b"".join(parts)


def row_objects(columns: Mapping[str, NDArray[Any]]) -> list[bytes]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [to_json(dict(zip(columns, row, strict=True)), inf_nan_mode="null") for row in rows]


def open_json(header: Mapping[str, object], key: str, items: Sequence[bytes]) -> bytes:
    """A JSON object with one item a line under ``key``. The stamp's footer closes it."""
    return b'%s,"%s":[\n%s\n]' % (to_json(header)[:-1], key.encode(), b",\n".join(items))


def rounded(values: NDArray[Any], decimals: int = 3) -> NDArray[np.float64]:
    """Short to print, and with no minus sign on a zero."""
    return values.astype(np.float64).round(decimals) + 0.0
