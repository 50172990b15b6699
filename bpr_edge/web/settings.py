"""The service's settings, from the environment."""

import difflib
import os
from typing import Any, TypeVar

from bpr_edge.options import OptionError, ServerOptions, ServiceOptions

PREFIX = "BPR_EDGE_"
MEGA = 1_000_000

Group = TypeVar("Group", ServerOptions, ServiceOptions)


def from_environment(group: type[Group], **given: Any) -> Group:
    """A group whose options come from `given`, or else from variables such as ``BPR_EDGE_PORT``.

    Examples
    --------
    >>> from_environment(ServerOptions, port=9000).port
    9000
    """
    _refuse_misspelt_variables()
    found = {name: os.environ[key] for name in group.model_fields if (key := _variable(name)) in os.environ}
    # Kubernetes sets BPR_EDGE_PORT to the address of any Service that is called bpr-edge.
    if found.get("port", "").startswith("tcp://"):
        del found["port"]
    return group.checked(**found | given)


def listed(text: str | None) -> list[str]:
    """The items of a setting that has commas between them."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def _variable(name: str) -> str:
    return PREFIX + name.upper()


def _refuse_misspelt_variables() -> None:
    """A slip in the token's name would otherwise leave the server open."""
    names = [*ServerOptions.model_fields, *ServiceOptions.model_fields]
    for key in os.environ:
        if key.startswith(PREFIX) and key not in map(_variable, names):
            for meant in difflib.get_close_matches(key.removeprefix(PREFIX).lower(), names, 1, cutoff=0.8):
                raise OptionError(f"{key} is not a setting; did you mean {_variable(meant)}?")
