import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage.draw import disk
from skimage.morphology import dilation

from bpr_edge import Truth, evaluate, evaluate_regions
from bpr_edge.cli import main
from bpr_edge.options import OptionError
from tests.evaluation.drawings import mat_bytes, ring, save

HALF_RING = ring() & (np.arange(80) < 40)
HALF_F = 2 * HALF_RING.sum() / (HALF_RING.sum() + ring().sum())

SPELLINGS = {
    "bool": lambda mask: mask,
    "0 and 255": lambda mask: mask * np.uint8(255),
    "0 and 1": lambda mask: mask.astype(np.uint8),
    "16 bits": lambda mask: mask * np.uint16(65535),
    "0 and 255 in 16 bits": lambda mask: mask * np.uint16(255),
    "0 and 255 in int64": lambda mask: mask * 255,
    "0 and 255 in floats": lambda mask: mask * 255.0,
    "floats": lambda mask: mask.astype(np.float32),
    "black on white": lambda mask: ~mask * np.uint8(255),
    "false on true": lambda mask: ~mask,
    "colour": lambda mask: np.dstack([mask * np.uint8(255)] * 3),
    "red on black": lambda mask: np.where(mask[..., None], [255, 0, 0], 0).astype(np.uint8),
    "blue on white": lambda mask: np.where(mask[..., None], [0, 0, 255], 255).astype(np.uint8),
    "grey on grey": lambda mask: np.where(mask, 60, 220).astype(np.uint8),
}


def test_the_berkeley_tables_are_reproduced(data):
    folder = data / "scorer-check"
    scores = evaluate(folder / "maps", folder / "truth", thresholds=5)
    summary = np.loadtxt(folder / "eval_bdry.txt")
    assert [scores.threshold, scores.ods, scores.ois, scores.ap] == pytest.approx(
        summary[[0, 3, 6, 7]], abs=0.002
    )
    assert [p.f for p in scores.curve] == pytest.approx(
        np.loadtxt(folder / "eval_bdry_thr.txt")[:, 3], abs=0.002
    )
    rows = [(row.threshold, row.recall, row.precision, row.f) for row in scores.images]
    assert np.array(rows) == pytest.approx(np.loadtxt(folder / "eval_bdry_img.txt")[:, 1:], abs=0.002)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_a_map_or_truth_scores_the_same(spell):
    assert evaluate(spell(HALF_RING), ring()).ods == pytest.approx(HALF_F)
    assert evaluate(HALF_RING, spell(ring())).ods == pytest.approx(HALF_F)


def test_binary_maps_have_one_point():
    scores = evaluate(HALF_RING, ring())
    assert len(scores.curve) == 1
    assert scores.ois == pytest.approx(scores.ods)
    assert scores.ap == pytest.approx(HALF_RING.sum() / ring().sum())
    assert "binary" in scores.notes[0]


def test_the_best_threshold_parts_true_edges_from_weak_ones():
    soft = 0.8 * ring() + 0.3 * ring(8)
    for form in (soft, 1 - soft, (soft * 255).astype(np.uint8), (soft * 65535).astype(np.uint16)):
        scores = evaluate(form, ring())
        assert (scores.ods, scores.pratt, scores.hausdorff) == (1, 1, 0)
        assert 0.3 < scores.threshold <= 0.8


def test_each_image_may_have_its_own_threshold_in_ois():
    scores = evaluate([0.9 * ring() + 0.6 * ring(8), 0.4 * ring() + 0.2 * ring(8)], [ring(), ring()])
    assert scores.ois == 1
    assert scores.ods < 0.95


def test_thick_truth_is_thinned():
    assert evaluate(ring(), dilation(ring(), np.ones((3, 3))), radius=2).ods > 0.97


def test_the_radius_decides_what_matches():
    found, drawn = np.zeros((2, 40, 40), bool)
    found[10], drawn[13] = True, True
    assert evaluate(found, drawn, radius=2.9).ods == 0
    assert evaluate(found, Truth.of([drawn, drawn]), radius=3).ods == 1


def test_one_stray_pixel_moves_only_the_greatest_distance():
    stray = ring()
    stray[32, 40] = True
    scores = evaluate(stray, ring())
    assert scores.hausdorff == pytest.approx(20, abs=0.6)
    assert scores.hausdorff95 == 0


def test_finding_nothing_scores_worst():
    scores = evaluate(np.zeros((64, 80)), ring())
    assert (scores.ods, scores.ap, scores.pratt, scores.hausdorff) == (0, 0, 0, np.hypot(64, 80))
    assert "no edges" in scores.notes[-1]


def filled():
    mask = np.zeros((64, 80), bool)
    mask[disk((32, 40), 20)] = True
    return mask


NOISE = np.random.default_rng(0).random((64, 80))


@pytest.mark.parametrize(
    ("maps", "truth", "cause"),
    [
        (NOISE > 0.5, ring(), "map_polarity"),
        (ring(), NOISE > 0.5, "truth_polarity"),
        ([ring(), NOISE > 0.2], [ring(), ring()], "map 1 is mostly dark but map 2 is mostly light"),
        (ring(), NOISE**2, "not a drawing"),
        (ring(), filled(), "filled shapes"),
        (ring(), np.zeros((64, 80)), "shows no edges"),
        (NOISE * ring() * 900, ring(), "scale it"),
        (NOISE - 0.9, ring(), "scale it"),
        (np.where(ring(), np.nan, 0), ring(), "NaN"),
        ((NOISE * 9).astype(np.uint16), ring(), "no map reaches"),
        (np.zeros((4, 64, 80)), ring(), "shape"),
        (ring().T, ring(), "64 × 80 px but its truth is 80 × 64"),
        (mat_bytes(ring()), ring(), "truth second"),
        ([ring()] * 2, [ring()], "cannot pair"),
        ([], [], "no map"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_be_misread_is_refused(maps, truth, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(maps, truth)


def test_a_stated_polarity_is_obeyed():
    assert evaluate(~ring(), ring(), map_polarity="light").ods < 0.1
    assert evaluate(NOISE > 0.5, NOISE < 0.5, map_polarity="light", truth_polarity="dark").ods == 1


@pytest.mark.parametrize("option", [{"radius": -1}, {"thresholds": 0}, {"polarity": "dark"}, {"threads": 0}])
def test_bad_options_are_named(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        evaluate(ring(), ring(), **option)


@pytest.fixture
def folders(tmp_path):
    for name, radius in (("a", 20), ("sub/b.v2", 10)):
        save(tmp_path / "maps" / f"{name}.png", ring(radius))
        save(tmp_path / "truth" / f"{name}.tif", ~ring(radius))
    save(tmp_path / "maps" / "c.jpg.png", ring(15))
    (tmp_path / "truth" / "c.mat").write_bytes(mat_bytes(ring(15)))
    for clutter in ("Thumbs.db", "._a.png", "notes.txt"):
        (tmp_path / "maps" / clutter).write_text("not an image")
    return tmp_path / "maps", tmp_path / "truth"


def test_folders_pair_by_name(folders):
    scores = evaluate(*folders)
    assert [(row.name, row.f) for row in scores.images] == [
        ("a.png", 1),
        ("c.jpg.png", 1),
        ("sub/b.v2.png", 1),
    ]
    assert evaluate(folders[0] / "a.png", folders[1]).ods == 1


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("name", "cause"), [("lonely.png", r"no \w+ for .*lonely\.png"), ("a.bmp", r"a\.bmp.*same name")]
)
def test_a_file_without_one_partner_is_named(folders, side, name, cause):
    save(folders[side] / name, ring())
    with pytest.raises(ValueError, match=cause):
        evaluate(*folders)


def test_truth_saved_as_jpeg_still_scores(tmp_path):
    Image.fromarray(ring() * np.uint8(255)).save(tmp_path / "truth.jpg", quality=75)
    assert evaluate(ring(), tmp_path / "truth.jpg").ods > 0.99


def test_covering():
    drawn = np.repeat([[1, 1, 1, 2]], 4, axis=0)
    found = np.repeat([[7, 7, -3, -3]], 4, axis=0)
    assert evaluate_regions(found, drawn).covering == pytest.approx(0.75 * 2 / 3 + 0.25 / 2)
    colours = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0]], np.uint8)[drawn]
    assert evaluate_regions(colours, drawn).covering == 1
    with pytest.raises(ValueError, match="no regions"):
        evaluate_regions(found, mat_bytes({"Boundaries": drawn > 1}))
    with pytest.raises(ValueError, match="whole number"):
        evaluate_regions(found / 2, drawn)


def run(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


def test_the_command_prints_tables_or_json(folders):
    assert "ODS 1.000" in run(*folders).stdout
    scores = json.loads(run(*folders, "--json").stdout)
    assert (scores["ods"], scores["ois"], scores["ap"], len(scores["images"])) == (1, 1, 1, 3)
    labels = save(folders[0] / "labels.png", filled().astype(np.uint16) + 1)
    assert "Covering 1.000" in run(labels, labels, "--regions").stdout


def test_the_commands_exit_status(folders):
    save(folders[0] / "a.png", ring().T)
    mismatch = run(*folders)
    assert mismatch.exit_code == 1
    assert "a.png: the map is 64 × 80 px" in mismatch.stderr
    assert run(folders[0] / "missing", folders[1]).exit_code == 1
    assert run(*folders, "--radius", "-1").exit_code == 2
    assert run(*folders, "--regions", "--radius", "1").exit_code == 2


def test_radius_is_stated(tmp_path):
    small, large = np.eye(300, 400, dtype=bool), np.eye(600, 800, dtype=bool)
    assert evaluate(small, small).radius == 3.75
    assert evaluate([small, large], [small, large], radius=2).as_dict()["radius"] == 2
    mixed = evaluate([small, large], [small, large])
    assert (mixed.radius, [row.radius for row in mixed.images]) == (None, [3.75, 7.5])
    np.save(path := str(tmp_path / "edges.npy"), small)
    assert "Matching radius 3.75 px" in CliRunner().invoke(main, ["evaluate", path, path]).output
