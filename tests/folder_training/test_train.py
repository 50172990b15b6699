"""Training on files, and describing models, in Python and on the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import bpr_edge
from benchmarks.drawn_lessons import shares
from bpr_edge.cli import main
from bpr_edge.folder_training.painted import painted_marks
from bpr_edge.recognition.model import built_in_names
from tests.teaching.scenes import around, cells, page, taught_on_page

GREEN, RED = (34, 177, 76), (237, 28, 36)


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def outline(drawing):
    return drawing.wanted & around(~drawing.wanted, 1)


def painting(drawing, ground):
    canvas = np.dstack([np.broadcast_to(np.uint8(ground), drawing.keep.shape)] * 3)
    canvas[drawing.keep], canvas[drawing.drop] = GREEN, RED
    return canvas


def folders(tmp_path, drawings, truth_of):
    drawings = list(drawings)
    for name, image_of in ("images", lambda drawing: drawing.image), ("truth", truth_of):
        (tmp_path / name).mkdir()
        for index, drawing in enumerate(drawings):
            Image.fromarray(image_of(drawing)).save(tmp_path / name / f"{index}.png")
    return tmp_path / "images", tmp_path / "truth"


def test_edge_maps_train_a_model_that_detect_takes(tmp_path):
    images, truth = folders(tmp_path, map(cells, range(3)), outline)
    result = run("train", images, truth, "-o", tmp_path / "m.npz", "--description", "cells")
    assert result.exit_code == 0
    assert "Learning" in result.stderr
    assert "kept out (1.png)" in result.stdout
    Image.fromarray(cells(9).image).save(tmp_path / "new.png")
    assert (
        run("detect", tmp_path / "new.png", "-o", tmp_path / "e.png", "--model", tmp_path / "m.npz").exit_code
        == 0
    )
    assert min(shares(bpr_edge.read_image(tmp_path / "e.png") > 0, cells(9))) > 0.95
    assert bpr_edge.Detector(tmp_path / "m.npz").model.description == "cells"


def test_the_score_is_the_evaluators_on_images_that_were_not_learned():
    images, truths = [cells(seed).image for seed in range(3)], [outline(cells(seed)) for seed in range(3)]
    training = bpr_edge.train(images, truths)
    assert (training.learned_from, training.kept_out) == (["image 1", "image 3"], ["image 2"])
    edges = bpr_edge.detect(images[1], model=training.model)
    assert training.after["f"] == pytest.approx(bpr_edge.evaluate(edges, truths[1]).ods)
    assert training.after["f"] > 0.9 > 0.7 > training.before["f"]
    images[1], truths[1] = cells(7).image, outline(cells(7))
    assert bpr_edge.train(images, truths).model.digest == training.model.digest


@pytest.mark.parametrize("ground", [lambda drawing: 0, lambda drawing: 255, lambda drawing: drawing.image])
def test_painted_marks_train_a_model(tmp_path, ground):
    images, truth = folders(tmp_path, map(page, range(2)), lambda drawing: painting(drawing, ground(drawing)))
    result = run("train", images, truth, "-o", tmp_path / "m.npz", "--json", "-q")
    report = json.loads(result.stdout)
    assert (report["kind"], report["kept_out"], result.stderr) == ("marks", ["1.png"], "")
    assert report["after"]["obeyed"] > 0.95 > 0.6 > report["before"]["obeyed"]
    assert min(shares(bpr_edge.detect(page(5).image, model=tmp_path / "m.npz"), page(5))) > 0.95


def test_a_lesson_that_harms_the_kept_out_image_is_not_handed_back():
    images, truths = [cells(seed).image for seed in range(3)], [outline(cells(seed)) for seed in range(3)]
    truths[1] = outline(cells(1)._replace(wanted=cells(1).wanted | cells(1).unwanted))
    training = bpr_edge.train(images, truths)
    assert training.after["f"] >= training.before["f"]
    assert "starting model" in training.notes[-1]
    edges = bpr_edge.detect(images[1], model=training.model)
    assert training.after["f"] == pytest.approx(bpr_edge.evaluate(edges, truths[1]).ods)


def test_truth_that_the_model_already_meets_changes_nothing():
    image = cells(0).image
    edges = bpr_edge.detect(image)
    assert np.array_equal(bpr_edge.detect(image, model=bpr_edge.train(image, edges).model), edges)


def test_training_on_a_taught_model_keeps_its_lessons():
    start = taught_on_page()
    training = bpr_edge.train(cells(0).image, painting(cells(0), 0), detector=start)
    assert training.after is None
    assert "no score" in training.notes[-1]
    trained = bpr_edge.Detector(training.model)
    assert min(shares(trained.detect(page(1).image), page(1))) > 0.95
    assert min(shares(trained.detect(cells(1).image), cells(1))) > 0.9


def test_the_colours_of_a_painted_image_are_not_marks():
    image = np.array([[RED, GREEN, (90, 90, 90), (90, 90, 90), (0, 0, 0), (0, 0, 0)]], np.uint8)
    copy = np.array([[RED, GREEN, (45, 172, 45), (172, 45, 45), (255, 165, 0), (255, 255, 0)]], np.uint8)
    assert [np.flatnonzero(mask).tolist() for mask in painted_marks(copy, image)] == [[2], [3]]


def test_one_paint_alone_must_be_explained():
    drawing = page(0)._replace(keep=np.zeros_like(page(0).keep))
    with pytest.raises(ValueError, match=r"truth: red alone .* truth_kind"):
        bpr_edge.train(drawing.image, painting(drawing, 255))
    model = bpr_edge.train(drawing.image, painting(drawing, 255), truth_kind="marks").model
    assert shares(bpr_edge.detect(page(1).image, model=model), page(1))[1] > 0.95


def test_an_unpainted_file_is_named_and_the_rest_is_learned():
    blank = np.zeros_like(painting(page(0), 0))
    training = bpr_edge.train([page(0).image, page(1).image], [blank, painting(page(1), 0)])
    assert "truth 1: it has no green or red marks" in training.notes
    assert training.model.lessons


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        (outline(cells(0))[1:], "same size"),
        (painting(cells(0), 0)[1:], "same size"),
        (np.zeros_like(cells(0).keep), "none of the truth"),
        (cells(0).image, "truth"),
    ],
)
def test_truth_that_does_not_fit_is_refused(truth, cause):
    with pytest.raises(ValueError, match=cause):
        bpr_edge.train(cells(0).image, truth)


def test_a_bad_output_is_refused_before_any_work(tmp_path):
    images, truth = folders(tmp_path, [cells(0)], outline)
    before = (images / "0.png").read_bytes()
    (notes := tmp_path / "notes.npz").write_text("mine")
    for output, cause in (
        ((images / "0.png", "--overwrite"), "replace the input"),
        ((notes,), "did not write"),
    ):
        result = run("train", images, truth, "-o", *output)
        assert result.exit_code == 2
        assert cause in result.stderr and "Learning" not in result.stderr
    assert notes.read_text() == "mine"
    assert (images / "0.png").read_bytes() == before


def test_a_damaged_image_is_named_and_no_model_is_written(tmp_path):
    images, truth = folders(tmp_path, map(cells, range(2)), outline)
    (images / "0.png").write_bytes((images / "0.png").read_bytes()[:900])
    result = run("train", images, truth, "-o", tmp_path / "m.npz")
    assert result.exit_code == 1
    assert "0.png" in result.stderr
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize("model", built_in_names())
def test_info_describes_and_draws_each_built_in_model(model):
    facts, text = json.loads(run("info", model, "--json").stdout), run("info", model).stdout
    assert (
        sum(facts["patterns"].values())
        == facts["spheres"]
        == len(bpr_edge.Detector(model).model.cover.labels)
    )
    assert f"{facts['spheres']} spheres" in text
    assert "@@" in text


def test_info_shows_lessons_and_keeps_a_description_as_text(tmp_path):
    replace(taught_on_page().model, description="mine\x1b[2J").save(tmp_path / "m.npz")
    text = run("info", tmp_path / "m.npz", "-o", tmp_path / "m.png").stdout
    assert "Lesson 0" in text and r"mine\x1b[2J" in text
    run("info", "basic", "-o", tmp_path / "basic.png")
    assert len(bpr_edge.read_image(tmp_path / "m.png")) > 2 * len(bpr_edge.read_image(tmp_path / "basic.png"))


def test_info_names_a_file_that_is_no_model(tmp_path):
    (tmp_path / "notes.npz").write_text("hello")
    result = run("info", tmp_path / "notes.npz")
    assert result.exit_code == 1
    assert "notes.npz: not a usable bpr-edge model" in result.stderr
    assert run("info", "basic", "-o", tmp_path / "notes.npz").exit_code == 2
