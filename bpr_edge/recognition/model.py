"""A trained model: a front end that describes pixels, and the network and cover that judge them."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from bpr_edge.options import MAX_DESCRIPTION

from .cover import Cover
from .lesson import MAX_LESSONS, Lesson
from .supervision import Network

Setting = bool | int | float | str

MAX_MODEL_SPHERES = 512


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """What turns pixels into vectors. Code, chosen by kind and version, gives the numbers their meaning."""

    kind: str = "window"
    version: int = 1
    settings: Mapping[str, Setting] = field(default_factory=dict)
    weights: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that training produces. Pass it to ``Detector(model=...)``, or `save` it."""

    cover: Cover
    network: Network
    front_end: FrontEnd = field(default_factory=FrontEnd)
    description: str = ""
    lessons: tuple[Lesson, ...] = ()

    def __post_init__(self) -> None:
        # A detector's time for each pixel grows with the spheres, and a file may come from anyone.
        if len(self.cover.labels) > MAX_MODEL_SPHERES:
            raise ValueError(f"a model has at most {MAX_MODEL_SPHERES} spheres, not {len(self.cover.labels)}")
        if len(self.description) > MAX_DESCRIPTION:
            raise ValueError(f"a model's description has at most {MAX_DESCRIPTION} characters")
        if len(self.lessons) > MAX_LESSONS:
            raise ValueError(f"a model holds at most {MAX_LESSONS} lessons")

    @cached_property
    def derived(self) -> dict[str, Any]:
        """Room for what is worked out from the model, which then lives just as long. It is not pickled."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "derived"}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file, under exactly this name."""
        from .model_file import save_model

        save_model(self, path)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the content, the same before saving and after loading."""
        from .model_file import to_arrays

        digest = hashlib.sha256()
        for name, array in sorted(to_arrays(self).items()):
            digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()
