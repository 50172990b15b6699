"""Options as command-line flags, and errors as messages with an exit status."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from bpr_edge.options import OptionError, Options

Command = Callable[..., Any]

_METAVARS = {int: "N", float: "NUMBER"}

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the text.")


def with_options(**groups: type[Options]) -> Callable[[Command], Command]:
    """Give a command one flag for each field of each group, and hand it the checked groups by keyword.

    The command runs under `clean_errors`. Put this below its other decorators.

    Examples
    --------
    >>> from bpr_edge.options import DetectOptions
    >>> @click.command()
    ... @with_options(detection=DetectOptions)
    ... def show(detection):
    ...     print(detection.sensitivity)
    >>> show(["--sensitivity", "0.7"], standalone_mode=False)
    0.7
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> Any:
            with clean_errors():
                checked = {}
                for keyword, group in groups.items():
                    flags = {name: values.pop(name) for name in group.model_fields}
                    given = {name: value for name, value in flags.items() if value is not None}
                    checked[keyword] = group.checked(**given)
                return command(**values, **checked)

        for group in reversed(groups.values()):
            for name, field in reversed(group.model_fields.items()):
                _flag(name, field)(run)
        return run

    return decorate


@contextmanager
def clean_errors() -> Iterator[None]:
    """Turn a bad option into exit status 2 and bad input into 1, each with a message and no traceback."""
    try:
        yield
    except BrokenPipeError:
        raise  # Click ends quietly when the reader has gone.
    except OptionError as error:
        raise click.UsageError(printable(str(error))) from None
    except (ValueError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and error.strerror
        message = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        raise click.ClickException(printable(message)) from None
    except MemoryError:
        raise click.ClickException("out of memory; close other programs or use a smaller image") from None


def printable(text: str) -> str:
    r"""Escape what a terminal would obey or could not show, so that a file's name stays text.

    Examples
    --------
    >>> print(printable("café\x1b[2J.png"))
    café\x1b[2J.png
    """
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _flag(name: str, field: FieldInfo) -> Callable[[Command], Command]:
    """Click only collects the text: the group alone converts it, checks it and fills in the default."""
    flag = name.replace("_", "-")
    kinds = (field.annotation, *get_args(field.annotation))
    text = field.description or ""
    if bool in kinds:
        spelling = f"--{flag}" if field.default is False else f"--{flag}/--no-{flag}"
        return click.option(spelling, name, is_flag=True, default=None, help=text)
    if not field.is_required() and field.default is not None:
        text += f"  [default: {field.default}]"
    choices = [str(choice) for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    plain = next((metavar for kind, metavar in _METAVARS.items() if kind in kinds), "TEXT")
    metavar = f"[{'|'.join(choices)}]" if 0 < len(choices) <= 4 else "NAME" if choices else plain
    if name == "channel":  # Given twice, an option's last value would count alone.
        return click.option(
            f"--{flag}", metavar="LIST", multiple=True, callback=lambda _, __, given: given or None, help=text
        )
    return click.option(f"--{flag}", name, metavar=metavar, required=field.is_required(), help=text)
