"""The covering of `segment` and of ``felzenszwalb`` on BSDS500 validation.

Each method's best setting is chosen on these same images. The search takes three minutes.
"""

from functools import partial
from itertools import product

import click
from skimage.segmentation import felzenszwalb

from benchmarks.datasets import load
from bpr_edge import Detector
from bpr_edge.evaluation.measures.covering import covered

_SCALES_AND_SIGMAS = [
    (200, 2),
    (300, 2),
    (250, 1.4),
    (400, 1.4),
    (400, 0.8),
    (600, 0.8),
    (280, 0.8),
    (400, 0.5),
]
PEER_SETTINGS = [
    {"scale": scale, "sigma": sigma, "min_size": size}
    for (scale, sigma), size in product(_SCALES_AND_SIGMAS, (400, 1200))
]


def covering(segment, samples) -> float:
    part, whole = sum(covered(segment(sample.image), sample.truth) for sample in samples)
    return part / whole


@click.command(help=__doc__)
@click.option("--grey", is_flag=True)
def main(grey: bool) -> None:
    samples = load("bsds", colour=not grey)
    for sensitivity in (0.45, 0.5, 0.55, 0.6):
        segment = Detector(sensitivity=sensitivity).segment
        print(f"segment, sensitivity {sensitivity}: {covering(segment, samples):.3f}")
    for setting in PEER_SETTINGS:
        print(
            f"felzenszwalb, {setting}: {covering(partial(felzenszwalb, **setting), samples):.3f}", flush=True
        )


if __name__ == "__main__":
    main()
