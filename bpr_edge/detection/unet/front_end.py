"""The two learned front ends: outlines of objects in photographs, and borders of ink on pages."""

import math

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import ReadyFrontEnd
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .description import Description
from .enlarging import EnlargedResponse
from .exposure import Exposure
from .layout import PHOTO, SCAN, Layout
from .network import UNet
from .relief import Relief, ink_relief, outline_relief
from .response import Cut, UNetResponse
from .vote import BALLOT_WEIGHTS, Ballot

# The square root of the area at which `photo` scores best, and the least that it leaves of a shorter side.
PHOTO_SIDE = 420
PHOTO_SHORTER_SIDE = 200
_MAX_QUORUM = 10_000


class UNetFrontEnd(ReadyFrontEnd):
    """Runs a model whose cover was trained on a U-Net's descriptors."""

    thread_appetite = 2
    layout: Layout
    relief: Relief
    #: Within this many pixels of the border, an edge that runs along it is the image's frame.
    frame = 0

    def __init__(self, model: Model) -> None:
        weights, settings = model.front_end.weights, model.front_end.settings
        try:
            self.ballot = Ballot(model.cover, weights)
            self.unet = UNet(self.layout, {name: weights[name] for name in weights.keys() - BALLOT_WEIGHTS})
        except ValueError as error:
            raise ModelError(f"model: {error}") from None
        threshold, quorum = (settings.get(name) for name in Cut._fields)
        if not (isinstance(threshold, float) and 0.001 <= threshold <= 0.999):
            raise ModelError("model: the front end needs a 'threshold' from 0.001 to 0.999")
        if not (isinstance(quorum, int | float) and 0 <= quorum <= _MAX_QUORUM):
            raise ModelError(f"model: the front end needs a 'quorum' from 0 to {_MAX_QUORUM}")
        self.cut = Cut(threshold, quorum)

    def response(
        self, image: SourceImage, options: DetectOptions, threads: int
    ) -> UNetResponse | EnlargedResponse:
        reduction = max(round(options.scale or self.automatic_scale(image)), 1)
        description = Description(
            self.unet, Exposure(image, reduction, paper=self.layout.channels == 1), threads
        )
        small = UNetResponse(description, self.relief, self.ballot, self.cut, self.frame, options.sensitivity)
        return small if reduction == 1 else EnlargedResponse(image, small)

    def automatic_scale(self, image: SourceImage) -> float:
        return 1.0


class PhotoFrontEnd(UNetFrontEnd):
    layout = PHOTO
    relief = staticmethod(outline_relief)
    frame = 6  # Tuned for F on photographs.

    def automatic_scale(self, image: SourceImage) -> float:
        """More pixels seldom show more objects, so every photograph is seen at about the same size."""
        sides = image.height, image.width
        return min(math.sqrt(math.prod(sides)) / PHOTO_SIDE, min(sides) / PHOTO_SHORTER_SIDE)


class ScanFrontEnd(UNetFrontEnd):
    layout = SCAN
    relief = staticmethod(ink_relief)
