"""The commands that draw a PNG replace only their own."""

import pytest
from click.testing import CliRunner

from bpr_edge import read_image
from bpr_edge.cli import main
from tests.files.images import save, shapes


@pytest.mark.parametrize("command", ["compare a.png", "info basic"])
def test_somebodys_image_is_not_replaced(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.png", shapes(0))
    save(tmp_path / "b.png", shapes(1))
    runs = [
        CliRunner().invoke(main, [*command.split(), "-o", name])
        for name in ("b.png", "new/r.png", "new/r.png")
    ]
    assert [run.exit_code for run in runs] == [2, 0, 0]
    assert (read_image("b.png") == shapes(1)).all()
    assert read_image("new/r.png").shape[1] > 200
