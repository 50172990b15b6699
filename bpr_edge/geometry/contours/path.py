"""Traced curves: all of an image's in a few flat arrays, and one at a time as a `Path`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Curves:
    """Curve ``k`` has the points from ``starts[k]`` up to ``starts[k + 1]``. See `Path` for the rest."""

    points: NDArray[np.float64]
    normals: NDArray[np.float32]
    strength: NDArray[np.float32]
    starts: NDArray[np.intp]
    closed: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.closed)

    def __iter__(self) -> Iterator["Path"]:
        return map(Path, repeat(self), range(len(self)))

    @classmethod
    def of(cls, paths: Sequence["Path"]) -> "Curves":
        """Some paths in flat arrays again."""
        if paths:
            whole = paths[0]._curves
            if len(whole) == len(paths) and all(
                p._curves is whole and p._number == n for n, p in enumerate(paths)
            ):
                return whole
        return cls(
            np.concatenate([np.empty((0, 2)), *(path.points for path in paths)]),
            np.concatenate([np.empty((0, 2), np.float32), *(path.normals for path in paths)]),
            np.concatenate([np.empty(0, np.float32), *(path.strength for path in paths)]),
            np.cumsum([0, *(len(path.points) for path in paths)]),
            np.array([path.closed for path in paths], bool),
        )

    def lengths(self, pixel: tuple[float, float] = (1, 1)) -> NDArray[np.float64]:
        """The length of each curve, given a pixel's height and width."""
        firsts, lasts = self.starts[:-1], self.starts[1:] - 1
        following = np.arange(1, len(self.points) + 1)
        following[lasts] = np.where(self.closed, firsts, lasts)
        return np.add.reduceat(np.hypot(*((self.points[following] - self.points) * pixel).T), firsts)

    def taking(self, points: NDArray[np.intp], starts: NDArray[np.intp], closed: NDArray[np.bool_]) -> Self:
        """Curves made of some of these points, by index."""
        # On rows of two, `take` is several times as fast as indexing.
        places, normals = self.points.take(points, axis=0), self.normals.take(points, axis=0)
        return type(self)(places, normals, self.strength[points], starts, closed)


class Path:
    """One curve, open or closed. Paths that meet at a junction end at exactly the same point."""

    # A photograph has tens of thousands of paths, so each is only a place in the shared arrays.
    __slots__ = ("_curves", "_number")

    def __init__(self, curves: Curves, number: int) -> None:
        self._curves, self._number = curves, number

    @property
    def points(self) -> NDArray[np.float64]:
        """(N, 2) as (row, column), pixel centres whole. A closed path does not repeat its first point."""
        return self._curves.points[self._span]

    @property
    def normals(self) -> NDArray[np.float32]:
        """(N, 2) unit vectors across the path. On an edge they point to the brighter side."""
        return self._curves.normals[self._span]

    @property
    def strength(self) -> NDArray[np.float32]:
        """(N,) the edge's own strength at each point: 0.5 at the threshold, at most 1, and 0 across a gap."""
        return self._curves.strength[self._span]

    @property
    def closed(self) -> bool:
        """Whether the last point joins the first."""
        return bool(self._curves.closed[self._number])

    @property
    def length(self) -> float:
        """The length in pixels, all the way round if the path is closed."""
        points = self.points
        steps = np.diff(points, axis=0, append=points[: int(self.closed)])
        return float(np.hypot(*steps.T).sum())

    @property
    def _span(self) -> slice:
        return slice(*self._curves.starts[self._number : self._number + 2])

    def __repr__(self) -> str:
        return (
            f"<{'closed' if self.closed else 'open'} Path of {len(self.points)} points, {self.length:.1f} px>"
        )
