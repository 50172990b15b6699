"""The detector: a model and its options, applied to arrays."""

import os
import warnings
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpr_edge.detection.front_ends import make_ready
from bpr_edge.detection.image import RowSource, SourceImage
from bpr_edge.detection.response import EdgeResponse, ReadyFrontEnd
from bpr_edge.kernels.bitmap import to_array, to_packed
from bpr_edge.recognition.model import Model, load_model

from .options import DetectOptions, OptionError, ThreadOptions, TraceOptions, takes_options

if TYPE_CHECKING:
    from bpr_edge.geometry.contours.path import Path
    from bpr_edge.geometry.shapes.shape import Shape
    from bpr_edge.teaching.explaining import Explanation

_DEFAULT, _TRACE = DetectOptions.model_construct(), TraceOptions.model_construct()


class Detector:
    """Finds edges. It never changes, so threads may share one.

    Images are arrays of shape (height, width) or (height, width, 3), RGB, of any real type.
    NaN is missing data. Methods take `channel_axis` for channels that are not last, and a `mask`: the
    image is then judged by the pixels where that is true, and has edges only there.

    Parameters
    ----------
    model : a built-in model's name, the path of a model file, or a trained model.
    sensitivity : from 0 to 1; higher finds more edges.
    scale : the size of detail to ignore, in pixels. ``None`` follows each image's noise and blur.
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
        _front_end(self.model)  # So that a model which cannot run is refused now.

    def detect(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> NDArray[np.bool_]:
        """The edges, one pixel wide, as a boolean map of the image's height and width."""
        return self._edges(SourceImage.of(image, channel_axis, mask))

    def strength(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """The thinned soft map, from 0 to 1. `detect` gives the pixels at 0.5 or more."""
        return self.response(image, channel_axis=channel_axis, mask=mask).strength()

    def soft_edges(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """The soft map before thinning, from 0 to 1, as soft-edge ControlNets take it. Best with `photo`."""
        soft = self.response(image, channel_axis=channel_axis, mask=mask).soft_edges()
        return np.divide(soft, 255, dtype=np.float32)

    def ink(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> NDArray[np.bool_]:
        """True on a page's ink, which is what `detect` outlines. It needs the model `scan`.

        Examples
        --------
        >>> page = np.full((64, 96), 220, np.uint8)
        >>> page[30:35, 20:70] = 40
        >>> np.flatnonzero(Detector("scan").ink(page)[:, 45])
        array([30, 31, 32, 33, 34])
        """
        response = self.response(image, channel_axis=channel_axis, mask=mask)
        return to_array(response.ink_bitmap(), response.image.width)

    def patterns(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> NDArray[np.uint8]:
        """The pattern at each pixel: 0 rejected, 1 to 8 the steps, 9 flat.

        A step's brighter side lies towards ``(label - 1) * 45°``, clockwise from the right.
        """
        return self.response(image, channel_axis=channel_axis, mask=mask).patterns()

    @takes_options
    def trace(
        self,
        image: ArrayLike,
        *,
        min_length: float = _TRACE.min_length,
        gap: float = _TRACE.gap,
        simplify: float | None = _TRACE.simplify,
        channel_axis: int | None = None,
        mask: ArrayLike | None = None,
    ) -> list["Path"]:
        """The edges as sub-pixel paths, each drawn once. `TraceOptions` describes the options.

        Examples
        --------
        >>> rows, columns = np.indices((64, 64))
        >>> [path.closed for path in Detector().trace(np.hypot(rows - 32, columns - 32) < 20)]
        [True]
        """
        from bpr_edge.geometry.contours.tracing import trace

        checked = TraceOptions.among(locals())
        return list(trace(self.response(image, channel_axis=channel_axis, mask=mask), checked))

    def shapes(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> list["Shape"]:
        """The closed figures with their holes, at sub-pixel accuracy, the largest first.

        Examples
        --------
        >>> rows, columns = np.indices((64, 64))
        >>> [ring] = Detector().shapes(np.abs(np.hypot(rows - 32, columns - 32) - 15) < 5)
        >>> round(ring.outline.circle().radius), len(ring.holes)
        (20, 1)
        """
        from bpr_edge.geometry.shapes.finding import find_shapes

        return find_shapes(self.response(image, channel_axis=channel_axis, mask=mask))

    def segment(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """The regions that the edges close off, numbered from 1. A higher sensitivity gives finer ones.

        Examples
        --------
        >>> rows, columns = np.indices((64, 64))
        >>> np.unique(Detector().segment(np.hypot(rows - 32, columns - 32) < 20)).tolist()
        [1, 2]
        """
        from bpr_edge.geometry.regions.segmenting import segment

        return segment(
            self.response(image, channel_axis=channel_axis, mask=mask),
            _front_end(self.model).options(self.options).sensitivity,
        )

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
        from bpr_edge.teaching.marks import MarkWarning
        from bpr_edge.teaching.teacher import give_lesson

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
        from bpr_edge.teaching.explaining import explain

        return explain(self.response(image), self.model, row, column)

    def detect_rows(self, source: RowSource) -> NDArray[np.uint8]:
        """`detect` for an image too large for memory, as ``np.packbits(edges, axis=1)``.

        `source` has a ``shape`` and a ``dtype``, and gives rows when sliced. It is read several times
        over, in bands that overlap a little, by one thread at a time.
        """
        image = SourceImage(source)
        return to_packed(self._response(image).bitmap(), image.width)

    def ink_rows(self, source: RowSource) -> NDArray[np.uint8]:
        """`ink` for an image too large for memory, read and returned as by `detect_rows`."""
        image = SourceImage(source)
        return to_packed(self._response(image).ink_bitmap(), image.width)

    def response(
        self, image: ArrayLike, *, channel_axis: int | None = None, mask: ArrayLike | None = None
    ) -> EdgeResponse:
        """The image as the model sees it, for asking several things about it while measuring it once."""
        return self._response(SourceImage.of(image, channel_axis, mask))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, for ``Detector(model=path)``. Only a lesson remembers the options."""
        self.model.save(path)

    def _edges(self, image: SourceImage) -> NDArray[np.bool_]:
        front_end = _front_end(self.model)
        return front_end.edges(image, self.options, front_end.useful_threads(image, self.threads))

    def _response(self, image: SourceImage) -> EdgeResponse:
        front_end = _front_end(self.model)
        return front_end.response(image, self.options, front_end.useful_threads(image, self.threads))

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options)
        return f"Detector({options}, threads={self.threads})"


def _front_end(model: Model) -> ReadyFrontEnd:
    if not model.lessons:
        return make_ready(model)
    if "taught front end" not in model.derived:
        from bpr_edge.teaching.response import TaughtFrontEnd

        model.derived["taught front end"] = TaughtFrontEnd(model)
    return model.derived["taught front end"]


def detect(
    image: ArrayLike,
    *,
    model: str | os.PathLike[str] | Model = _DEFAULT.model,
    sensitivity: float = _DEFAULT.sensitivity,
    scale: float | None = _DEFAULT.scale,
    threads: int | None = None,
    channel_axis: int | None = None,
    mask: ArrayLike | None = None,
) -> NDArray[np.bool_]:
    """Find an image's edges. Short for ``Detector(...).detect(image)``, which describes the options.

    Examples
    --------
    >>> rows, columns = np.indices((64, 64))
    >>> edges = detect(np.hypot(rows - 32, columns - 32) < 20)
    >>> edges.shape, bool(edges.any())
    ((64, 64), True)
    """
    return Detector(model, sensitivity, scale, threads).detect(image, channel_axis=channel_axis, mask=mask)
