"""Measurements of regions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

CHANNELS = ("red", "green", "blue")
LUMA = (0.299, 0.587, 0.114)


def region_table(labels: ArrayLike, image: ArrayLike) -> dict[str, NDArray[Any]]:
    """The area, centroid and mean level of each region, as columns that ``pandas.DataFrame`` accepts.

    Levels are in the image's own units and leave missing pixels out. A colour image also has a mean for
    each channel.

    Examples
    --------
    >>> table = region_table([[1, 1, 2]], [[10, 20, 90]])
    >>> table["area"], table["column"], table["mean"]
    (array([2, 1]), array([0.5, 2. ]), array([15., 90.]))
    """
    labels, image = np.asarray(labels), np.asarray(image)
    if labels.ndim != 2 or labels.dtype.kind not in "iu" or not labels.size:
        raise ValueError(f"labels must be whole numbers of shape (H, W), not {labels.dtype} {labels.shape}")
    if image.shape not in (labels.shape, (*labels.shape, 3)):
        raise ValueError(f"the image has shape {image.shape}, but the labels {labels.shape}")
    # Regions are summed by runs along the rows, of which there are far fewer than pixels.
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=labels.size)
    rows, columns = np.divmod(starts, labels.shape[1])
    names, region = np.unique(labels[rows, columns], return_inverse=True)
    area = np.bincount(region, lengths)

    def mean(plane: NDArray[Any]) -> NDArray[np.float64]:
        values, counts = plane.ravel(), area
        if values.dtype.kind == "f" and not (known := np.isfinite(values)).all():
            values, counts = (
                np.where(known, values, 0),
                np.bincount(region, np.add.reduceat(known, starts, dtype=int)),
            )
        sums = np.bincount(region, np.add.reduceat(values, starts, dtype=np.float64))
        return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)

    table = {
        "region": names,
        "area": area.astype(np.int64),
        "row": np.bincount(region, rows * lengths) / area,
        "column": np.bincount(region, (columns + (lengths - 1) / 2) * lengths) / area,
    }
    if image.ndim == 2:
        return table | {"mean": mean(image)}
    means = [mean(image[..., channel]) for channel in range(3)]
    return table | {"mean": np.dot(LUMA, means)} | dict(zip(CHANNELS, means, strict=True))
