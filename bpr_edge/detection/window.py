"""The paper's front end: the 3×3 window around each pixel of the denoised picture."""

import numpy as np
from numpy.typing import NDArray

from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .grid import CELL
from .levels import estimate_levels
from .linking import THRESHOLD, Tier
from .picture import Picture
from .scan import scan
from .scanner import Scanner
from .spheres import arrange
from .tuning import TUNING, Tuning

# The faint tier reaches well above the threshold, so an edge that wavers around that is whole in one tier.
_FAINT_CEILING = round(1.5 * THRESHOLD)


class WindowFrontEnd:
    """Runs a model that was trained on 3×3 windows."""

    def __init__(self, model: Model, tuning: Tuning = TUNING) -> None:
        centres = model.cover.centres
        if centres.shape[1] != 9 or np.abs(centres.sum(axis=1)).max() > 1e-3:
            raise ModelError("model: its centres are not 3×3 windows with a mean of zero")
        self.cover = model.cover
        self.spheres = arrange(model.cover)
        self.tuning = tuning

    def scanner(self, picture: Picture, options: DetectOptions, threads: int) -> "WindowScanner":
        return WindowScanner(self, picture, options, threads)


class WindowScanner(Scanner):
    def __init__(
        self, front_end: WindowFrontEnd, picture: Picture, options: DetectOptions, threads: int
    ) -> None:
        super().__init__(picture, threads)
        self.front_end = front_end
        self.levels = estimate_levels(picture, options, threads, front_end.tuning)
        self.scale = self.levels.denoising.sigma
        self.band_rows = max(self.band_rows, 8 * self.levels.denoising.reach)
        self.tiers = self._tiers(front_end.tuning)

    def band_ridges(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(
            self.picture, self.front_end.spheres, self.levels, self.front_end.tuning.membership, (top, bottom)
        )

    def band_patterns(self, top: int, bottom: int) -> NDArray[np.uint8]:
        return scan(self.picture, self.front_end.spheres, self.levels, 0.0, (top, bottom), patterns=True)

    def _tiers(self, tuning: Tuning) -> tuple[Tier, Tier]:
        """Edges above the threshold, by their summed excess; and faint ones, by their length."""
        page = self.levels.page
        cost = tuning.picture_cost + page * (tuning.page_cost - tuning.picture_cost)
        quorum = tuning.picture_quorum + page * (tuning.page_quorum - tuning.picture_quorum)
        # A chain across a very narrow picture cannot be long.
        room = min(self.picture.height / CELL, self.picture.width / CELL, 1)
        quorum *= room * self.scale**tuning.quorum_growth
        return (
            Tier(THRESHOLD, 255, round(cost * THRESHOLD), round(quorum * THRESHOLD)),
            Tier(1, _FAINT_CEILING, -_LENGTH_VOTE, round(tuning.faint_length * _LENGTH_VOTE)),
        )


# A vote for each faint pixel so large that its own value hardly counts.
_LENGTH_VOTE = 1000
