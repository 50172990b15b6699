"""The detector: a model and its options, applied to arrays."""

import os
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.options import DetectOptions, OptionError, ThreadOptions, TraceOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import load_model

from .bands import PIXELS_PER_THREAD, available_cores
from .bitmap import to_packed
from .front_ends import THREAD_APPETITE, make_ready
from .picture import Picture, RowSource
from .scanner import Scanner

if TYPE_CHECKING:
    from .paths.path import Path
    from .teaching.explaining import Explanation

_DEFAULT = DetectOptions.model_construct()


class Detector:
    """Finds edges. It never changes, so threads may share one.

    Images are arrays of shape (height, width) or (height, width, 3), RGB, of any real type.
    NaN is missing data.

    Parameters
    ----------
    model : a built-in model's name, the path of a model file, or a trained model.
    sensitivity : from 0 to 1; higher finds more edges.
    scale : the size of detail to ignore, in pixels. ``None`` follows each picture's noise and blur.
    threads : ``None`` uses all cores. The count never changes a result.

    Examples
    --------
    >>> image = np.zeros((32, 32))
    >>> image[:, 16:] = 1
    >>> np.flatnonzero(Detector().detect(image)[10])
    array([15])
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = _DEFAULT.model,
        sensitivity: float = _DEFAULT.sensitivity,
        scale: float | None = _DEFAULT.scale,
        threads: int | None = None,
    ) -> None:
        if not isinstance(model, str | os.PathLike | Model):
            raise OptionError(f"model: pass a name, a path or a trained model, not a {type(model).__name__}")
        name = "(trained)" if isinstance(model, Model) else os.fspath(model)
        self.options = DetectOptions.checked(model=name, sensitivity=sensitivity, scale=scale)
        self.threads = ThreadOptions.checked(threads=threads).threads
        self.model = model if isinstance(model, Model) else load_model(model)
        make_ready(self.model)  # So that a model which cannot run is refused now.

    def detect(self, image: ArrayLike) -> NDArray[np.bool_]:
        """The edges, one pixel wide, as a boolean map of the image's height and width."""
        return self.scanner(image).edges()

    def strength(self, image: ArrayLike) -> NDArray[np.float32]:
        """The thinned soft map, from 0 to 1. `detect` gives the pixels at 0.5 or more."""
        return self.scanner(image).strength()

    def patterns(self, image: ArrayLike) -> NDArray[np.uint8]:
        """The pattern at each pixel: 0 rejected, 1 to 8 the steps, 9 flat.

        A step's brighter side lies towards ``(label - 1) * 45°``, clockwise from the right.
        """
        return self.scanner(image).patterns()

    def trace(self, image: ArrayLike, **options: Any) -> list["Path"]:
        """The edges as sub-pixel paths, each drawn once. Options: ``min_length``, ``gap`` and ``simplify``.

        Examples
        --------
        >>> rows, columns = np.indices((64, 64))
        >>> [path.closed for path in Detector().trace(np.hypot(rows - 32, columns - 32) < 20)]
        [True]
        """
        from .paths.tracing import trace

        checked = TraceOptions.checked(**options)
        return list(trace(self.scanner(image), checked))

    def segment(self, image: ArrayLike) -> NDArray[np.int32]:
        """The regions that the edges close off, numbered from 1. A higher sensitivity gives finer ones.

        Examples
        --------
        >>> rows, columns = np.indices((64, 64))
        >>> np.unique(Detector().segment(np.hypot(rows - 32, columns - 32) < 20)).tolist()
        [1, 2]
        """
        from .regions.segmenting import segment

        return segment(self.scanner(image), self.options.sensitivity)

    def teach(
        self, image: ArrayLike, keep: ArrayLike | None = None, drop: ArrayLike | None = None
    ) -> "Detector":
        """A new detector that finds edges like those under `keep`, and not those like the ones under `drop`.

        The masks have the image's height and width, and may be rough: broad strokes or single pixels.
        Marks that touch no edge or contradict each other give a warning, or a `ValueError` if none is left.

        Examples
        --------
        >>> image, drop = np.zeros((96, 96)), np.zeros((96, 96), bool)
        >>> image[48:], drop[42:54, 5:25] = 0.5, True
        >>> image[:, 64:] += 0.1
        >>> edges = Detector().teach(image, drop=drop).detect(image)
        >>> bool(edges[:, 30].any()), bool(edges[10].any())
        (False, True)
        """
        from .teaching.marks import MarkWarning
        from .teaching.teacher import give_lesson

        model, faults = give_lesson(self, image, keep, drop)
        for fault in faults:
            warnings.warn(fault, MarkWarning, stacklevel=2)
        return self.with_model(model)

    def with_model(self, model: str | os.PathLike[str] | Model) -> "Detector":
        """A detector with these options and another model."""
        return Detector(model, self.options.sensitivity, self.options.scale, self.threads)

    def explain(self, image: ArrayLike, row: int, column: int) -> "Explanation":
        """Which sphere took a pixel, or how far it lay from the nearest. Print the result to read it.

        Examples
        --------
        >>> image = np.zeros((32, 32))
        >>> image[:, 16:] = 1
        >>> found = Detector().explain(image, 10, 15)
        >>> found.is_edge, found.label, found.distance < found.radius
        (True, 'step, brighter to the right', True)
        """
        from .teaching.explaining import explain

        return explain(self.scanner(image), self.model, row, column)

    def detect_rows(self, source: RowSource) -> NDArray[np.uint8]:
        """`detect` for an image too large for memory, as ``np.packbits(edges, axis=1)``.

        `source` has a ``shape`` and a ``dtype``, and gives rows when sliced. It is read several times
        over, in bands that overlap a little, by one thread at a time.
        """
        picture = Picture(source)
        return to_packed(self._scanner(picture).bitmap(), picture.width)

    def scanner(self, image: ArrayLike) -> Scanner:
        """The image with its levels chosen, for asking several things about it at the cost of one survey."""
        return self._scanner(Picture.of(image))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, for ``Detector(model=path)``. The options are not part of it."""
        self.model.save(path)

    def threads_for(self, picture: Picture) -> int:
        """As many threads as are allowed and worth waking."""
        appetite = THREAD_APPETITE.get(self.model.front_end.kind, 1)
        useful = appetite * picture.height * picture.width // PIXELS_PER_THREAD
        return min(self.threads or available_cores(), useful) if useful > 1 else 1

    def _scanner(self, picture: Picture) -> Scanner:
        return make_ready(self.model).scanner(picture, self.options, self.threads_for(picture))

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options)
        return f"Detector({options}, threads={self.threads})"


def detect(image: ArrayLike, **options: Any) -> NDArray[np.bool_]:
    """Find an image's edges. Short for ``Detector(**options).detect(image)``.

    Examples
    --------
    >>> rows, columns = np.indices((64, 64))
    >>> edges = detect(np.hypot(rows - 32, columns - 32) < 20)
    >>> edges.shape, bool(edges.any())
    ((64, 64), True)
    """
    return Detector(**options).detect(image)
