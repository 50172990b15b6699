"""The shape of a U-Net. The training recipe and the detector both build theirs from it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A pixel's descriptor: evidence here, the way to the brighter side (column, row), and evidence nearby.
DESCRIPTOR_LENGTH = 4
# Pixels and descriptors are bytes, in which this value stands for zero.
ZERO = 128
# Evidence is log odds, in steps of this size.
EVIDENCE_STEP = 1 / 16
# Processors without VNNI add two products of a byte and a weight in 16 bits. Seven-bit weights cannot
# overflow that, so every processor gives the same sums.
MAX_WEIGHT = 63


class Layer(NamedTuple):
    """One convolution."""

    name: str
    inputs: int
    outputs: int
    size: int = 3
    stride: int = 1


class Layout(NamedTuple):
    """A U-Net of plain convolutions over square blocks of pixels, each level half the size of the last.

    Attributes
    ----------
    channels : 1 for grey, 3 for colour.
    block : the side of the blocks that form the first level's cells.
    widths, depths : each level's channels, and its convolutions on the way down.
    """

    channels: int
    block: int
    widths: tuple[int, ...]
    depths: tuple[int, ...]

    def down(self, level: int) -> Iterator[Layer]:
        """A level's convolutions on the way down."""
        width = self.widths[level]
        if level:
            yield Layer(f"down{level}_0", self.widths[level - 1], width, stride=2)
        else:
            yield Layer("down0_0", self.channels * self.block**2, width)
        for index in range(1, self.depths[level]):
            yield Layer(f"down{level}_{index}", width, width)

    def up(self, level: int) -> tuple[Layer, Layer]:
        """The convolution that lifts the level below to this one, and the one that follows their sum."""
        width = self.widths[level]
        return Layer(f"lift{level}", self.widths[level + 1], width, size=1), Layer(f"up{level}", width, width)

    @property
    def head(self) -> Layer:
        """The last convolution. Its channels run over a block's rows, then descriptor parts, then columns."""
        return Layer("head", self.widths[0], DESCRIPTOR_LENGTH * self.block**2)

    @property
    def ascent(self) -> range:
        """The levels on the way up."""
        return range(len(self.widths) - 2, -1, -1)

    @property
    def period(self) -> int:
        """The side of the coarsest cells. Tiles must start at a multiple of it to agree with each other."""
        return self.block * 2 ** (len(self.widths) - 1)

    @property
    def reach(self) -> int:
        """A multiple of `period` beyond which no pixel affects a descriptor."""
        cells = [self.block * 2**level for level in range(len(self.widths))]
        down = sum(cell * depth for cell, depth in zip(cells, self.depths, strict=True)) - sum(cells[1:]) // 2
        up = 2 * sum(cells[:-1]) + self.block
        return -(-(down + up) // self.period) * self.period

    def layers(self) -> Iterator[Layer]:
        """Every convolution, in the order in which they run."""
        for level in range(len(self.widths)):
            yield from self.down(level)
        for level in self.ascent:
            yield from self.up(level)
        yield self.head

    def check(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Raise a `ValueError` unless these are exactly the arrays of a U-Net of this shape."""
        wanted: dict[str, tuple[type, tuple[int, ...]]] = {
            f"lift{level}.skip": (np.float32, (1,)) for level in self.ascent
        }
        for name, inputs, outputs, size, _ in self.layers():
            wanted[f"{name}.kernel"] = np.int8, (outputs, inputs, size, size)
            wanted[f"{name}.bias"] = np.int32, (outputs,)
            wanted[f"{name}.gain"] = np.float32, (outputs,)
        if odd := sorted(wanted.keys() ^ weights.keys()):
            raise ValueError(f"the U-Net {'lacks' if odd[0] in wanted else 'has no use for'} {odd[0]!r}")
        limits: dict[type, tuple[float, float]] = {
            np.int8: (-MAX_WEIGHT, MAX_WEIGHT),
            np.int32: (-(2**30), 2**30),
            np.float32: (1e-12, 128),
        }
        for name, (dtype, shape) in wanted.items():
            array, (low, high) = weights[name], limits[dtype]
            if array.dtype != dtype or array.shape != shape:
                raise ValueError(f"the U-Net's {name!r} must be {dtype.__name__} of shape {shape}")
            if not low <= array.min() <= array.max() <= high:
                raise ValueError(f"the U-Net's {name!r} must lie between {low} and {high}")


PHOTO = Layout(channels=3, block=3, widths=(48, 64, 96, 128), depths=(2, 4, 5, 3))
SCAN = Layout(channels=1, block=4, widths=(32, 64, 64, 96), depths=(2, 3, 3, 2))
