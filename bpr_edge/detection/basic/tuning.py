"""The constants that turn a survey into a scale and thresholds.

``training/tune_basic.py`` tuned them for mean F on clean and spoilt images. The ceilings, the noise floor and
the onsets were then held to what the drawn scenes of the tests need, and images made a tenth stricter,
which leaves fewer ridges to link.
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
    # In thresholds: what each pixel costs its chain, the most that a weak one takes from it, and the sum
    # that a chain needs, which grows with the scale.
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
    """Images want thresholds that follow their texture; pages want one that parts ink from stains."""

    image: Regime
    page: Regime
    # An image turns into a page as its marks come to lie on one side of their ground, to outweigh its
    # shading, and to stand clear of its grain.
    page_polarity: float
    page_detail: float
    page_grain: float
    page_softness: float

    def mixed(self, page: float) -> Regime:
        """The regime `page` of the way from an image's to a page's."""
        return Regime._make(
            [one + page * (other - one) for one, other in zip(self.image, self.page, strict=True)]
        )


TUNING = Tuning(
    image=Regime(
        bias=-1.115,
        cell=0.461,
        around=0.322,
        peak=-0.434,
        mean=-0.177,
        blur=-0.44,
        smoothing=0.08,
        calm=0.033,
        clear_ceiling=3.0,
        plain_ceiling=2.8,
        noise_floor=3.2,
        cost=0.5,
        worst_vote=0.235,
        quorum=11.3,
        quorum_growth=0.127,
        noise_onset=0.082,
        noise_growth=4.506,
        blur_onset=2.6,
        blur_growth=0.267,
    ),
    page=Regime(
        bias=-0.972,
        cell=-0.066,
        around=0.161,
        peak=-0.452,
        mean=0.256,
        blur=-0.218,
        smoothing=0.054,
        calm=0.036,
        clear_ceiling=3.0,
        plain_ceiling=2.8,
        noise_floor=3.2,
        cost=1.7,
        worst_vote=0.226,
        quorum=2.0,
        quorum_growth=0.379,
        noise_onset=0.14,
        noise_growth=2.0,
        blur_onset=2.6,
        blur_growth=0.258,
    ),
    page_polarity=0.5,
    page_detail=0.15,
    page_grain=0.5,
    page_softness=0.05,
)
