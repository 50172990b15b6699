"""The constants that turn a survey into a scale and thresholds.

They were tuned together by ``training/tune_basic.py``, for mean F on clean and degraded pictures.
"""

from typing import NamedTuple


class Regime(NamedTuple):
    """How to treat one kind of image."""

    # A threshold is the image's contrast times e^bias times powers of ratios, so it scales with the image.
    bias: float
    cell: float  # The cell's activity,
    around: float  # the activity around it,
    peak: float  # the peak slope around it,
    mean: float  # and the whole image's activity, each over the contrast;
    blur: float  # the image's blur;
    smoothing: float  # and the scale.
    calm: float  # The share of the image's activity that an empty cell is taken to have.
    # No threshold is above this many times the activity around it, or the mean slope of a long plain step,
    clear_ceiling: float
    plain_ceiling: float
    noise_floor: float  # nor below this many standard deviations of smoothed noise.
    # In thresholds: what each pixel costs its chain, the most that a weak one takes from it, and the sum that a chain needs, which grows with the scale.
    cost: float
    worst_vote: float
    quorum: float
    quorum_growth: float
    # The scale grows once the noise, over the contrast, or the blur passes its onset.
    noise_onset: float
    noise_growth: float
    blur_onset: float
    blur_growth: float


class Tuning(NamedTuple):
    """Pictures want thresholds that follow their texture; pages want one that parts ink from stains."""

    picture: Regime
    page: Regime
    # An image turns into a page as its marks come to lie on one side of their ground, to outweigh its
    # shading, and to stand clear of its grain.
    page_polarity: float
    page_detail: float
    page_grain: float
    page_softness: float

    def mixed(self, page: float) -> Regime:
        """The regime `page` of the way from a picture's to a page's."""
        return Regime._make(
            [one + page * (other - one) for one, other in zip(self.picture, self.page, strict=True)]
        )


TUNING = Tuning(
    picture=Regime(
        -1.15, 0.44, 0.3, -0.3, -0.3, 0.0, 0.0, 0.05, 3.0, 3.3, 2.5, 1.0, 0.2, 16.0, 0.5, 0.1, 6.0, 1.6, 0.4
    ),
    page=Regime(
        -1.25, 0.0, 0.0, -0.35, 0.15, 0.0, 0.0, 0.05, 3.0, 3.3, 2.5, 1.7, 0.1, 3.0, 0.5, 0.13, 4.0, 1.8, 0.3
    ),
    page_polarity=0.5,
    page_detail=0.15,
    page_grain=0.5,
    page_softness=0.05,
)
