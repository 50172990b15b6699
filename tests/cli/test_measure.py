import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from bpr_edge.cli import main
from tests.geometry.shapes import disc, painted


def washer(radius):
    ring = painted(lambda z: disc(48 + 48j, radius)(z) & ~disc(48 + 50j, 12)(z), ground=230, ink=20)
    return Image.fromarray(ring.round().astype(np.uint8))


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts/old").mkdir(parents=True)
    washer(30).save("parts/a.png", dpi=(96, 96))
    washer(40).save("parts/old/b.png")
    (tmp_path / "parts/notes.txt").write_text("none")
    return tmp_path


def measure(*arguments, status=0):
    done = CliRunner().invoke(main, ["measure", *arguments])
    assert done.exit_code == status, done.output
    return done


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_folder_gives_one_table_in_pixels(parts):
    done = measure("parts", "-o", "sizes.csv")
    table = rows((parts / "sizes.csv").read_text())
    assert [(row["file"][-5:], row["hole"], round(float(row["diameter_px"]), 1)) for row in table] == [
        *[("a.png", "0", 60), ("a.png", "1", 24)],
        *[("b.png", "0", 80), ("b.png", "1", 24)],
    ]
    assert (table[0]["offset_px"], round(float(table[1]["offset_px"]), 1)) == ("", 2)
    assert not any("mm" in name for name in table[0])
    assert "in pixels" in done.stderr
    assert rows(measure("parts").stdout) == table


def test_millimetres_come_from_a_scanner_or_the_user(parts):
    washer(20).save("parts/scan.png", dpi=(254, 254))
    table = rows(measure("parts").stdout)
    assert [row["diameter_mm"] and round(float(row["diameter_mm"]), 2) for row in table[::2]] == ["", "", 4]
    measure("parts/a.png", "-o", "sizes.json", "--pixel-size", "0.5")
    outline, _ = json.loads((parts / "sizes.json").read_text())["measurements"]
    assert outline["area_mm2"] == pytest.approx(np.pi * (900 - 144) / 4, rel=0.002)


def test_each_page_has_its_rows_and_small_loops_can_be_left_out(parts):
    washer(30).save("pages.tif", save_all=True, append_images=[washer(40)])
    table = rows(measure("pages.tif", "--min-length", "100").stdout)
    assert [(row["page"], round(float(row["area_px"]) / np.pi, -1)) for row in table] == [
        ("1", 900),
        ("2", 1600),
    ]


def test_pictures_show_what_was_measured(parts):
    measure("parts", "--pictures", "seen")
    red, _, blue = np.moveaxis(np.asarray(Image.open("seen/old/b.png")).astype(int), 2, 0)
    assert (red - blue)[48, 7:10].max() > 60
    assert (blue - red)[48, 37:40].max() > 60


def test_a_bad_file_fails_alone(parts):
    (parts / "parts/cut.png").write_bytes((parts / "parts/a.png").read_bytes()[:200])
    assert "cut.png" in measure("parts", "-o", "sizes.csv", status=1).stderr
    before = (parts / "sizes.csv").read_text()
    assert len(rows(before)) == 4
    measure("parts/cut.png", "-o", "sizes.csv", status=1)
    assert (parts / "sizes.csv").read_text() == before


@pytest.mark.parametrize("name", ["parts/sizes.csv", "sizes.json"])
def test_only_its_own_table_is_replaced(parts, name):
    measure("parts", "-o", name)
    measure("parts", "-o", name, "--pixel-size", "1")
    (parts / name).write_text(edited := (parts / name).read_text() + "mine")
    assert "--overwrite" in measure("parts", "-o", name, status=2).stderr
    assert (parts / name).read_text() == edited
    measure("parts", "-o", name, "--overwrite")


def test_a_name_is_no_formula(parts):
    washer(30).save('=SUM(1,"2").png')
    assert rows(measure('=SUM(1,"2").png').stdout)[0]["file"] == './=SUM(1,"2").png'


def test_a_blank_image_gives_headings_and_wrong_usage_is_named(parts):
    Image.new("L", (9, 9)).save("blank.png")
    assert measure("blank.png").stdout.splitlines()[0].startswith("file,page,shape,hole,")
    assert ".csv" in measure("parts", "-o", "sizes.xlsx", status=2).stderr
    assert "missing" in measure("missing", status=1).stderr
