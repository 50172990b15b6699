"""The ``bpr-edge`` command. Each subcommand has a file, and imports its work only when it runs."""

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bpr-edge")
def main() -> None:
    """Find edges in images. Exit status: 0 done, 1 some input failed, 2 wrong usage."""
