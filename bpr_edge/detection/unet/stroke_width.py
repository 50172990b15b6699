"""How wide a page's strokes are, which tells how far it may be reduced."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# In pixels: the widest stroke, and the run in which a stroke's depth is sought.
_WIDEST, _AROUND = 129, 33
# The deepest marks count, this many for each row. Then a gutter or a blot cannot outvote
# faint writing. On a nearly empty page the grain wins, and it is thin.
_MARKS_A_ROW = 3
_FAINTEST_SHARE = 0.8

# In pixels: how wide strokes stay, at least. Tuned for F on enlarged scans. A page of over A4 at 300 DPI
# is oversampled, so it loses less and saves more.
_NARROWEST, _NARROWEST_IF_LARGE, _LARGE = 7.5, 4.0, 10**7


def reduction_for(rows: NDArray[Any], pixels: int) -> int:
    """The factor for a page of so many pixels, given rows from all over it with dark marks."""
    return max(int(stroke_width(rows) / (_NARROWEST_IF_LARGE if pixels > _LARGE else _NARROWEST)), 1)


def stroke_width(rows: NDArray[Any]) -> float:
    """The usual length of the dark runs in some rows of a page, at half their depth. 0 if there are few."""
    rows = cv2.blur(np.nan_to_num(rows, nan=np.fmax.reduce(rows, axis=None)), (3, 1))
    depths = cv2.morphologyEx(rows, cv2.MORPH_BLACKHAT, np.ones((1, _WIDEST), np.uint8))
    deepest = cv2.dilate(depths, np.ones((1, _AROUND), np.uint8))
    padded = rows.shape[1] + 2
    ends = np.flatnonzero(np.diff(np.pad(2 * depths > deepest, ((0, 0), (1, 1))).ravel())).reshape(-1, 2)
    starts, stops = ends[(ends[:, 0] % padded > 0) & (ends[:, 1] % padded < padded - 2)].T  # Not the bed.
    lengths, wanted = stops - starts, _MARKS_A_ROW * len(rows)
    if len(starts) < wanted:
        return 0
    marks = np.pad(deepest, ((0, 0), (0, 2))).ravel()[starts + lengths // 2]
    return float(np.quantile(lengths[marks >= _FAINTEST_SHARE * np.sort(marks)[-wanted]], 0.4))
