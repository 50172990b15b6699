"""The two learned front ends: outlines of objects in photographs, and borders of ink on pages."""

import math

import cv2

from bpr_edge.detection.image import SourceImage
from bpr_edge.detection.response import ReadyFrontEnd
from bpr_edge.options import DetectOptions
from bpr_edge.recognition.model import Model
from bpr_edge.recognition.model_file import ModelError

from .description import Description
from .descriptor_cover import AXES, COVER_WEIGHTS, DescriptorCover
from .enlarging import EnlargedResponse
from .exposure import Exposure
from .layout import PHOTO, SCAN, Layout
from .network import Margin, UNet
from .relief import Relief, ink_relief, outline_relief
from .response import Cut, UNetResponse

# The square root of the area at which `photo` scores best, and the least that it leaves of a shorter side.
PHOTO_SIDE = 420
PHOTO_SHORTER_SIDE = 200
_MAX_QUORUM = 10_000


class UNetFrontEnd(ReadyFrontEnd):
    """Runs a model whose cover was trained on a U-Net's descriptors."""

    thread_appetite = 2
    layout: Layout
    relief: Relief
    margin: Margin
    #: Whether the U-Net also sees a smaller copy of the image.
    overview = False
    #: Version 1 saw edges along the border, and so dropped all that run within this many pixels of it.
    frame = 0

    def __init__(self, model: Model) -> None:
        weights, settings = model.front_end.weights, model.front_end.settings
        self.is_first_version = model.front_end.version == 1
        if self.is_first_version:
            self.overview, self.margin = False, Margin()
        else:
            self.frame = 0
        try:
            unet_weights = {name: weights[name] for name in weights.keys() - COVER_WEIGHTS}
            self.unet = UNet(self.layout, unet_weights, self.margin)
            self.cover = DescriptorCover(model.cover, weights, measures=AXES + self.overview)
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
        scale = options.scale or self.automatic_scale(image)
        exposure = Exposure(
            image, None if scale is None else max(round(scale), 1), paper=self.layout.channels == 1
        )
        description = Description(self.unet, exposure, threads, self.overview)
        small = UNetResponse(description, self.relief, self.cover, self.cut, self.frame, options.sensitivity)
        return small if exposure.reduction == 1 else EnlargedResponse(image, small)

    def automatic_scale(self, image: SourceImage) -> float | None:
        """None leaves it to the width of the strokes."""
        return 1 if self.is_first_version else None


class PhotoFrontEnd(UNetFrontEnd):
    layout = PHOTO
    relief = staticmethod(outline_relief)
    overview, frame = True, 6
    # This U-Net sees false edges along its input's border, most at the right and the bottom.
    margin = Margin(3, 6, 2, cv2.BORDER_REFLECT)

    def automatic_scale(self, image: SourceImage) -> float:
        """More pixels seldom show more objects, so every photograph is seen at about the same size."""
        sides = image.height, image.width
        return min(math.sqrt(math.prod(sides)) / PHOTO_SIDE, min(sides) / PHOTO_SHORTER_SIDE)


class ScanFrontEnd(UNetFrontEnd):
    layout = SCAN
    relief = staticmethod(ink_relief)
    # A narrow strip of the scanner's bed would pass for a stroke, so it is widened.
    margin = Margin(12, 12)
