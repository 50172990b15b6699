"""Options, declared once for Python, the command line and HTTP."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

MAX_SCALE = 64.0
MAX_THREADS = 1024


class OptionError(ValueError):
    """An option is unknown or has a value that cannot be used."""


class Options(BaseModel):
    """A group of options. Each field gives one option its name, default, limits and help."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        """Build the group, or raise an `OptionError` that names each bad option."""
        try:
            return cls(**values)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'options'}: {fault['msg']} (got {fault['input']!r})"
                for fault in error.errors()
            )
            raise OptionError("; ".join(faults)) from None


class DetectOptions(Options):
    """What a `Detector` looks for."""

    model: str = Field("basic", description="A built-in model's name, or a model file.")
    sensitivity: float = Field(0.5, ge=0, le=1, description="From 0 to 1; higher finds more edges.")
    scale: float | None = Field(
        None,
        gt=0,
        le=MAX_SCALE,
        description="Size of detail to ignore, in pixels. Left out, it follows the picture's noise and blur.",
    )


class ThreadOptions(Options):
    """How much of the machine to use. It never changes a result."""

    threads: int | None = Field(None, ge=1, le=MAX_THREADS, description="Threads to use. Left out, all cores.")
