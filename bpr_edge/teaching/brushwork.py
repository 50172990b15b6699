"""How marks were made, which says how to take them.

Brush strokes and a few clicks are orders, and strokes also cross edges that they do not mean. Many scattered
dots are a sample.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.recognition.lesson import DROP, KEEP, UNMARKED, Examples
from bpr_edge.teaching.learning.sifting import strays

from .candidates import Candidates
from .marks import Marking, Mask
from .pooling import Places

# So many separate marks are a sample of their kind of edge, as are any drop dots beside such keep dots.
_SAMPLE = 7
# Among so many keep marks, those that look like strokes are dots that touch.
_CROWD = 40
# A stroke does not mean edges under this share of the contrast of its stronger ones.
_BYSTANDER_SHARE, _STRONGER_QUANTILE = 0.4, 0.8
# In pixels: the middle of a broader brush is not looked for.
_DEEPEST = 32
_COMPASS = np.array([part(np.arange(8) * np.pi / 4) for part in (np.sin, np.cos)])[..., None]


class Brushwork(NamedTuple):
    """Of some examples."""

    strokes: NDArray[np.int64]  # The stroke that each lies under, or 0.
    aims: NDArray[np.float64]  # 1 along a stroke's middle, and less beside it.
    is_order: NDArray[np.bool_]  # For each label.

    @classmethod
    def of(
        cls, marking: Marking, at: NDArray[np.intp], labels: NDArray[np.int64], pixels: Candidates
    ) -> "Brushwork":
        """The examples are the candidates `at`."""
        is_sample = marking.counts >= _SAMPLE
        is_sample[DROP] |= is_sample[KEEP]
        is_order, aims = ~is_sample & (marking.counts > 0), np.ones(len(at))
        strokes = marking.strokes[at] * (labels != UNMARKED) * (marking.counts[KEEP] < _CROWD)
        for stroke in np.unique(strokes[strokes != 0]):
            own = strokes == stroke
            label = labels[own][0]
            depths = _depths(marking.masks[label], pixels.rows[own], pixels.columns[own])
            aims[own] = (depths + 0.5) / (depths.max() + 0.5)
            if is_sample[label] and depths.max() <= 1:  # Sampled pixels in a row along an edge.
                strokes[own] = 0
        for label in KEEP, DROP:
            is_order[label] |= 2 * np.count_nonzero(strokes[labels == label]) > np.sum(labels == label)
        return cls(strokes, aims, is_order)

    def unmeant(self, examples: Examples, contrasts: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The examples that a stroke crossed by the way: those of the other kind, and the much fainter."""
        found = strays(examples, self.strokes, self.aims)
        for stroke in np.unique(self.strokes[(self.strokes != 0) & ~found]):
            own = (self.strokes == stroke) & ~found
            found[own] = contrasts[own] < _BYSTANDER_SHARE * np.quantile(contrasts[own], _STRONGER_QUANTILE)
        return found


def _depths(mask: Mask, rows: Places, columns: Places) -> NDArray[np.intp]:
    """How many steps each pixel lies inside a mask: 1 on its border, and 0 outside."""
    depths, inside = np.zeros(len(rows), np.intp), np.ones(len(rows), bool)
    for distance in range(_DEEPEST):
        down, right = np.rint(distance * _COMPASS).astype(np.intp)
        around = (rows + down).clip(0, mask.shape[0] - 1), (columns + right).clip(0, mask.shape[1] - 1)
        inside &= mask[around].all(axis=0)
        if not inside.any():
            break
        depths += inside
    return depths
