"""Which images the constants of `basic` were tuned on."""

from benchmarks.datasets import Sample, load


def seen(name: str) -> tuple[Sample, ...]:
    """Every other scan and UDED image, and a sixth of BSDS500's train split."""
    return load("bsds-train", every=6) if name == "bsds" else load(name)[1::2]


def unseen(name: str) -> tuple[Sample, ...]:
    return load(name) if name == "bsds" else load(name)[::2]
