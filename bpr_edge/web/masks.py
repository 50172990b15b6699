"""Brush marks from an uploaded image."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.evaluation.levels import DARK_EDGES_ABOVE
from bpr_edge.files.page import ImageError
from bpr_edge.files.viewing.display import for_display
from bpr_edge.options import MaskOptions

from .call import Call


def read_mask(call: Call, field: str) -> NDArray[np.bool_] | None:
    """The marked pixels, if the field was sent. Half way up is marked, so JPEG's ripples are not."""
    if field not in call.images:
        return None
    shown, polarity = for_display(call.page(field).pixels), call[MaskOptions].mask_polarity
    tones = 255 - shown if polarity == "dark" else shown
    tones = tones if tones.ndim == 2 else np.maximum.reduce([tones[..., channel] for channel in range(3)])
    marked = tones > tones.max() // 2
    # Strokes on a clear layer arrive on white, and would teach the opposite.
    if polarity is None and marked.mean() > DARK_EDGES_ABOVE:
        raise ImageError(
            f"{call.images[field].name}: the {field} mask is mostly light; "
            "say whether its marks are light or dark with mask_polarity="
        )
    return marked
