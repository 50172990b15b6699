"""The two learned front ends: outlines of objects in photographs, and borders of ink on pages."""

import math

from bpr_edge.detection.picture import Picture
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .bank import FilterBank
from .description import Description
from .enlarging import EnlargedScanner
from .exposure import Exposure
from .layout import PHOTO, SCAN, Layout
from .relief import Relief, ink_relief, outline_relief
from .scanner import Cut, LearnedScanner
from .vote import BALLOT_WEIGHTS, Ballot

# The square root of the area at which `photo` scores best, and the least that it leaves of a shorter side.
PHOTO_SIDE = 420
PHOTO_SHORTER_SIDE = 200
_MAX_QUORUM = 10_000


class LearnedFrontEnd:
    """Runs a model whose cover was trained on a filter bank's descriptors."""

    layout: Layout
    relief: Relief
    #: Within this many pixels of the border, an edge that runs along it is the picture's frame.
    frame = 0

    def __init__(self, model: Model) -> None:
        weights, settings = model.front_end.weights, model.front_end.settings
        try:
            self.ballot = Ballot(model.cover, weights)
            self.bank = FilterBank(
                self.layout, {name: weights[name] for name in weights.keys() - BALLOT_WEIGHTS}
            )
        except ValueError as error:
            raise ModelError(f"model: {error}") from None
        threshold, quorum = (settings.get(name) for name in Cut._fields)
        if not (isinstance(threshold, float) and 0.001 <= threshold <= 0.999):
            raise ModelError("model: the front end needs a 'threshold' from 0.001 to 0.999")
        if not (isinstance(quorum, int | float) and 0 <= quorum <= _MAX_QUORUM):
            raise ModelError(f"model: the front end needs a 'quorum' from 0 to {_MAX_QUORUM}")
        self.cut = Cut(threshold, quorum)

    def scanner(
        self, picture: Picture, options: DetectOptions, threads: int
    ) -> LearnedScanner | EnlargedScanner:
        reduction = max(round(options.scale or self.automatic_scale(picture)), 1)
        description = Description(
            self.bank, Exposure(picture, reduction, paper=self.layout.channels == 1), threads
        )
        small = LearnedScanner(
            description, self.relief, self.ballot, self.cut, self.frame, options.sensitivity
        )
        return small if reduction == 1 else EnlargedScanner(picture, small)

    def automatic_scale(self, picture: Picture) -> float:
        return 1.0


class PhotoFrontEnd(LearnedFrontEnd):
    layout = PHOTO
    relief = staticmethod(outline_relief)
    frame = 6  # Tuned for F on photographs.

    def automatic_scale(self, picture: Picture) -> float:
        """More pixels seldom show more objects, so every photograph is seen at about the same size."""
        sides = picture.height, picture.width
        return min(math.sqrt(math.prod(sides)) / PHOTO_SIDE, min(sides) / PHOTO_SHORTER_SIDE)


class ScanFrontEnd(LearnedFrontEnd):
    layout = SCAN
    relief = staticmethod(ink_relief)
