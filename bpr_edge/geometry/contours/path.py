"""Traced curves: all of an image's in a few flat arrays, and one at a time as a `Path`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bpr_edge.geometry.fits import LEAST_POINTS, Circle, Ellipse, Line, fit_circle, fit_ellipse, fit_line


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
        if paths and all(path._curves is paths[0]._curves for path in paths):
            whole, numbers = paths[0]._curves, np.array([path._number for path in paths])
            sizes = whole.starts[numbers + 1] - whole.starts[numbers]
            starts = np.append(0, sizes.cumsum())
            points = (whole.starts[numbers] - starts[:-1]).repeat(sizes) + np.arange(starts[-1])
            return whole.taking(points, starts, whole.closed[numbers])
        return cls(
            np.concatenate([np.empty((0, 2)), *(path.points for path in paths)]),
            np.concatenate([np.empty((0, 2), np.float32), *(path.normals for path in paths)]),
            np.concatenate([np.empty(0, np.float32), *(path.strength for path in paths)]),
            np.cumsum([0, *(len(path.points) for path in paths)]),
            np.array([path.closed for path in paths], bool),
        )

    def places(self, across: float, down: float) -> NDArray[np.complex128]:
        """The points as x + y·j, given a pixel's width and height."""
        places = np.empty(len(self.points), np.complex128)
        places.real, places.imag = self.points[:, 1] * across, self.points[:, 0] * down
        return places

    def each(self, values: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Each curve's part of an array that has a row for every point."""
        return (values[first:stop] for first, stop in pairwise(self.starts.tolist()))

    def lengths(self, pixel: tuple[float, float] = (1, 1)) -> NDArray[np.float64]:
        """The length of each curve, given a pixel's height and width."""
        return np.add.reduceat(np.sqrt(self._steps() ** 2 @ np.square(pixel, dtype=float)), self.starts[:-1])

    def areas(self) -> NDArray[np.float64]:
        """The area inside each curve, or 0 if it is open."""
        steps = self._steps()
        twice = self.points[:, 0] * steps[:, 1] - self.points[:, 1] * steps[:, 0]
        return abs(np.add.reduceat(twice, self.starts[:-1])) * self.closed / 2

    def _steps(self) -> NDArray[np.float64]:
        firsts, lasts = self.starts[:-1], self.starts[1:] - 1
        steps = np.empty_like(self.points)
        np.subtract(self.points[1:], self.points[:-1], out=steps[:-1])
        steps[lasts] = self.points[np.where(self.closed, firsts, lasts)] - self.points[lasts]
        return steps

    def followed_by(self, others: "Curves") -> Self:
        return type(self)(
            np.concatenate([self.points, others.points]),
            np.concatenate([self.normals, others.normals]),
            np.concatenate([self.strength, others.strength]),
            np.concatenate([self.starts, others.starts[1:] + len(self.points)]),
            np.concatenate([self.closed, others.closed]),
        )

    def taking(self, points: NDArray[np.intp], starts: NDArray[np.intp], closed: NDArray[np.bool_]) -> Self:
        """Curves made of some of these points, by index."""
        # On rows of two, `take` is several times as fast as indexing.
        places, normals = self.points.take(points, axis=0), self.normals.take(points, axis=0)
        return type(self)(places, normals, self.strength[points], starts, closed)


class Path:
    """One curve, open or closed. A path that ends on another ends exactly at one of its points."""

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
        return float(self._alone().lengths()[0])

    @property
    def area(self) -> float:
        """The area inside a closed path, in pixels; 0 for an open one."""
        return float(self._alone().areas()[0])

    def circle(self) -> Circle:
        """The circle that most of the path follows. Dust and burrs do not pull it.

        Examples
        --------
        >>> from bpr_edge import Detector
        >>> rows, columns = np.indices((64, 64))
        >>> (rim,) = Detector().trace(np.clip(np.hypot(rows - 30, columns - 32) - 19.5, 0, 1))
        >>> circle = rim.circle()
        >>> np.round(circle.centre, 1).tolist(), round(circle.radius, 1)
        ([30.0, 32.0], 20.0)
        """
        return fit_circle(self._seen())

    def ellipse(self) -> Ellipse:
        """The ellipse that most of the path follows."""
        return fit_ellipse(self._seen())

    def line(self) -> Line:
        """The straight line that most of the path follows."""
        return fit_line(self._seen())

    def _seen(self) -> NDArray[np.float64]:
        """The points to fit: not those that only bridge a gap or follow the image's border."""
        seen = self.strength > 0
        return self.points[seen] if seen.sum() >= LEAST_POINTS else self.points

    def _alone(self) -> Curves:
        points = self.points
        return Curves(
            points, self.normals, self.strength, np.array([0, len(points)]), np.array([self.closed])
        )

    @property
    def _span(self) -> slice:
        return slice(*self._curves.starts[self._number : self._number + 2])

    def __repr__(self) -> str:
        return (
            f"<{'closed' if self.closed else 'open'} Path of {len(self.points)} points, {self.length:.1f} px>"
        )
