"""``bpr-edge info``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bpr_edge.options import OptionError

from .flags import clean_errors, json_flag, printable

if TYPE_CHECKING:
    from bpr_edge.folder_training.portrait import Tile

_INK = " .+#@"  # From dark to bright, in letters that every terminal has.
_ACROSS, _TILE_WIDTH = 8, 10


@click.command()
@click.argument("model")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also draw the patterns as a .png file.",
)
@json_flag
@clean_errors()
def info(model: str, output: Path | None, as_json: bool) -> None:
    """Describe a model and draw its patterns. MODEL is a built-in model's name, or a model file."""
    from bpr_edge.detector import Detector
    from bpr_edge.folder_training import portrait

    from .image_output import check_replaceable, save_image

    if output and output.suffix.lower() != ".png":
        raise OptionError(f"{output}: the patterns are drawn as PNG; give a name that ends in .png")
    if output:
        check_replaceable(output)
    loaded = Detector(model).model
    facts = portrait.describe(loaded)
    if output:
        save_image(output, portrait.draw(loaded))
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for line in _lines(model, facts):
        click.echo(printable(line))
    _echo_tiles(portrait.pattern_tiles(loaded))


def _lines(name: str, facts: dict[str, Any]) -> list[str]:
    weights = f", {facts['weights']:,} weights" if facts["weights"] else ""
    least, most = facts["radii"]
    lines = [
        f"Model      {name}",
        *([f"About      {facts['description']}"] if facts["description"] else []),
        f"Digest     {facts['digest'][:16]} (format {facts['format']})",
        f"Front end  {facts['front_end']}, version {facts['front_end_version']}{weights}",
        f"Cover      {facts['spheres']} spheres of radius {least:.2f} to {most:.2f}, {facts['rule']} rule",
        *(f"           {count:3} {pattern}" for pattern, count in facts["patterns"].items()),
    ]
    for index, lesson in enumerate(facts["lessons"]):
        spheres, marks, options = lesson["spheres"], lesson["marks"], lesson["options"]
        lines += [
            f"Lesson {index:<3} {spheres['keep']} spheres keep and {spheres['drop']} drop, "
            f"from {marks['keep']} wanted and {marks['drop']} unwanted edge pixels",
            f"           sensitivity {options['sensitivity']:g}, scale {options['scale'] or 'automatic'}",
        ]
    if facts["lessons"] and (leanings := facts["lessons"][0]["leans_on"]):
        lines.append(f"Leans on   {'; '.join(leanings)}")
    if facts["dense_spheres"]:
        lines.append(f"Dense      {facts['dense_spheres']} spheres judge every pixel")
    return lines


def _echo_tiles(tiles: list["Tile"]) -> None:
    click.echo("\nPatterns (@ is bright), with each one's label, and its radius or its count of spheres:")
    for first in range(0, len(tiles), _ACROSS):
        row = tiles[first : first + _ACROSS]
        lines = [
            [
                "|" + "".join(2 * _INK[round(level * (len(_INK) - 1))] for level in tile.levels[line]) + "|"
                for tile in row
            ]
            for line in range(3)
        ]
        click.echo()
        for cells in (*lines, [tile.caption for tile in row]):
            click.echo("".join(cell.ljust(_TILE_WIDTH) for cell in cells).rstrip())
