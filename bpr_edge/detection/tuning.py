"""The constants that turn a survey into thresholds."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Tuned together by ``training/tune_basic.py``, for mean F on clean and degraded pictures.

    A threshold is a product of powers of the picture's own measures, whose exponents add up to one, so it
    scales with the picture's contrast. Pictures and pages each have such a rule; see `levels.py`.
    """

    # The rule for pictures: a factor's logarithm, and the exponents.
    picture_bias: float = -1.35
    picture_cell: float = 0.44
    picture_around: float = 0.3
    picture_peak: float = -0.3
    picture_mean: float = -0.2
    picture_ramp: float = -0.1
    # The rule for pages.
    page_bias: float = -1.0
    page_cell: float = 0.0
    page_around: float = 0.0
    page_peak: float = 0.0
    page_mean: float = 0.1
    page_ramp: float = 0.0
    # A picture turns into a page as its marks come to lie on one side of their ground, and to outweigh its shading.
    page_polarity: float = 0.6
    page_detail: float = 0.15
    page_softness: float = 0.07
    # Faint edges must stand this far above the activity around them, and run this many pixels.
    faint_picture: float = 1.5
    faint_page: float = 0.7
    faint_length: float = 150.0
    # A chain's votes: the part of a threshold that each pixel costs, and the sum needed, in thresholds.
    picture_cost: float = 1.0
    picture_quorum: float = 16.0
    page_cost: float = 1.2
    page_quorum: float = 6.0
    quorum_growth: float = 0.5
    # How much of a ridge's contrast is weighed by its membership.
    membership: float = 0.2
    # Standard deviations of smoothed noise that no threshold falls below.
    noise_floor: float = 2.5
    # How the scale grows with noise and grain, relative to the edges' contrast, and with blur.
    noise_onset: float = 0.12
    noise_growth: float = 6.0
    page_noise_growth: float = 3.0
    blur_onset: float = 1.6
    blur_growth: float = 0.4
    # What smoothing, once chosen, does to the thresholds: the exponent of the scale.
    picture_smoothing: float = 0.0
    page_smoothing: float = 0.0


TUNING = Tuning()
