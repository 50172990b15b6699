"""What `basic` learned besides its window cover, checked and arranged for the kernels."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpr_edge.kernels.layers import Floats, pack_experts, pack_layers
from bpr_edge.recognition.cover import Cover
from bpr_edge.recognition.model import load_model
from bpr_edge.recognition.model_file import LARGEST_NUMBER, ModelError
from bpr_edge.recognition.vote import Voters

from .chains.chain_cover import MEASURES, PROFILE
from .context.image_statistics import RATIOS
from .context.surroundings import INPUTS, LEARNED, WIDEST_LAYER

LAYERS, EXPERTS = 3, 4
# The log odds of a chain that no sphere holds.
REJECTED_ODDS = -8.0
# Every sphere is tested for every chain, so this bounds the time that a model file can ask for.
MOST_SPHERES = 256


class Weights(NamedTuple):
    choices: Floats  # Layers from an image's statistics to its scale, impulse rank and reach of bridges.
    router: Floats  # Layers from the same to each expert's share in the context and the metric.
    context: Floats  # Experts' layers from a cell's surroundings to its gate and its context.
    limits: Floats  # The lowest, highest and usual value of each measure of a chain.
    metric: Floats  # Experts' layers from those measures to what the chain cover sees.
    voters: Voters

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "Weights":
        """From the arrays of a model file."""

        def array(name: str, *shape: int) -> Floats:
            """A side of 0 may have any length, within the limit."""
            found = arrays.get(name, np.empty(0))
            most = MOST_SPHERES if name.startswith("chains.") else WIDEST_LAYER
            fits = found.ndim == len(shape) and all(
                side == wanted or (not wanted and 0 < side <= most)
                for side, wanted in zip(found.shape, shape, strict=True)
            )
            if not (fits and found.dtype == np.float32 and np.abs(found).max() <= LARGEST_NUMBER):
                raise ModelError(f"model: the front end's {name!r} is missing, or of the wrong type or size")
            return found

        def layers(name: str, inputs: int, outputs: int, *experts: int) -> list[Floats]:
            found = []
            for index in range(LAYERS):
                found.append(array(f"{name}.{index}", *experts, inputs + 1, outputs * (index == LAYERS - 1)))
                inputs = found[-1].shape[-1]
            return found

        metric, radii = array("metric", EXPERTS, len(MEASURES) + 1, 0), array("chains.radii", 0)
        centres, votes = (
            array("chains.centres", len(radii), metric.shape[-1]),
            array("chains.votes", len(radii)),
        )
        try:
            cover = Cover(centres.astype(float), radii.astype(float), np.ones(len(radii), np.int64))
        except ValueError as error:
            raise ModelError(f"model: {error}") from None
        return cls(
            pack_layers(layers("choices", RATIOS, 3)),
            pack_layers(layers("router", RATIOS, EXPERTS - 1)),
            pack_experts(layers("context", INPUTS, 1 + LEARNED, EXPERTS)),
            array("limits", 3, len(MEASURES)).copy(),
            pack_experts([metric]),
            Voters.of(cover, votes, REJECTED_ODDS),
        )

    def for_any_profile(self) -> "Weights":
        """Blind to the profile across an edge, for a window cover that has its own idea of that."""
        limits = self.limits.copy()
        limits[:2, PROFILE] = limits[2, PROFILE]
        return self._replace(limits=limits)


@cache
def basic_weights() -> Weights:
    return Weights.of(load_model("basic").front_end.weights)
