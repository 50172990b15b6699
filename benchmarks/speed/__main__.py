"""Time bpr-edge beside its peers. Name some groups of rows, or none for all."""

from collections.abc import Callable, Iterable, Iterator

import click

from benchmarks.speed import avx2, commands, detection, files, geometry, lessons, page, scoring, service
from benchmarks.speed.job import Job

Rows = Callable[[], Iterable[list[str]]]


def _rows_of(jobs: Callable[[], Iterator[Job]]) -> Rows:
    return lambda: (row for job in jobs() for row in job.rows())


GROUPS: dict[str, tuple[str, Rows]] = {
    "detect": ("`detect` with `basic`", _rows_of(detection.basic_jobs)),
    "models": ("`detect` with other models", _rows_of(detection.model_jobs)),
    "paths": ("Soft maps and paths", _rows_of(geometry.path_jobs)),
    "regions": ("Regions", _rows_of(geometry.region_jobs)),
    "teach": ("Teaching, on a scan of 2 MP", _rows_of(lessons.lesson_jobs)),
    "evaluate": ("Scoring", _rows_of(scoring.scoring_jobs)),
    "files": ("Files of 2 MP, in memory", _rows_of(files.file_jobs)),
    "command": ("The command, whole process", _rows_of(commands.command_jobs)),
    "first-run": ("Its first run after installing", _rows_of(commands.first_run_jobs)),
    "folder": ("Folders, whole process", _rows_of(commands.folder_jobs)),
    "http": ("HTTP, for each request", _rows_of(service.service_jobs)),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option("--write", is_flag=True, help="Put each group into docs/performance.md as it is finished.")
def main(names: tuple[str, ...], write: bool) -> None:
    avx2.hold()
    click.echo(page.HEAD, nl=False)
    for title, rows in map(GROUPS.__getitem__, names or GROUPS):
        click.echo(page.title_line(title), nl=False)
        lines = ""
        for row in map(page.line, rows()):
            click.echo(row, nl=False)
            lines += row
        if write:
            titles = [title for title, _ in GROUPS.values()]
            page.PAGE.write_text(page.renewed(page.PAGE.read_text("utf-8"), titles, {title: lines}), "utf-8")


if __name__ == "__main__":
    main()
