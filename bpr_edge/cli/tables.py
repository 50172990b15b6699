"""Tables for the terminal."""

from collections.abc import Sequence

import click

from .flags import printable


def echo_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows in columns: the first to the left, the figures to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        click.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))
