import contextlib
import io

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

from bpr_edge import evaluate
from bpr_edge.detection.stages.thinning import thin
from bpr_edge.evaluation import matlab
from bpr_edge.evaluation.bsds import read_mat
from tests.evaluation.drawings import mat_bytes, ring

SMALL = np.eye(8, 9, dtype=bool)


def test_real_files_read_as_scipy_reads_them(data):
    for path in (data / "scorer-check" / "truth").iterdir():
        truth, cells = read_mat(path), loadmat(path)["groundTruth"].ravel()
        assert np.array_equal(truth.regions, [cell["Segmentation"].item() for cell in cells])
        assert np.array_equal(truth.masks(), [thin(cell["Boundaries"].item()) for cell in cells])


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float64])
def test_boundaries_of_any_type(compress, dtype):
    content = mat_bytes({"Boundaries": ring().astype(dtype), "By": "someone"}, ring(10), compress=compress)
    assert np.array_equal(read_mat(content).masks(), [ring(), ring(10)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (mat_bytes(ring(), name="ucm2"), "no variable named groundTruth"),
        (mat_bytes({"Edges": ring()}), "named Boundaries"),
        (mat_bytes(), "for each labeller"),
        (mat_bytes(ring(), SMALL), "one size"),
        (mat_bytes({"Boundaries": ring() * np.linspace(0, 1, 80)}), "must be binary"),
        (mat_bytes({"Boundaries": ~ring()}), "mostly edges"),
        (mat_bytes(ring())[:-20], "ends early"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM", "-v7"),
        (b"", "MATLAB file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad.mat").write_bytes(content)
    with pytest.raises(ValueError, match=rf"bad\.mat: .*{cause}"):
        evaluate(ring(), tmp_path / "bad.mat")


def test_a_file_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(matlab, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="unpacks to over 1 MB"):
        read_mat(mat_bytes(np.zeros((1000, 1000), bool)))


def mutations(content, number):
    random = np.random.default_rng(len(content))
    for _ in range(number):
        mutant, at = bytearray(content), random.integers(len(content))
        match random.integers(4):
            case 0:
                mutant[at] = random.integers(256)
            case 1:
                mutant[at : at + 4] = random.choice([b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\1"])
            case 2:
                del mutant[at : at + random.integers(1, 17)]
            case _:
                del mutant[at:]
        yield bytes(mutant)


def encoded(kind):
    file = io.BytesIO()
    np.save(file, SMALL) if kind == "npy" else Image.fromarray(SMALL).save(file, kind)
    return file.getvalue()


@pytest.mark.parametrize("content", [mat_bytes(SMALL, SMALL), encoded("png")], ids=["mat", "png"])
def test_damage_to_a_checksummed_file_never_changes_the_score(content):
    refused = 0
    for mutant in mutations(content, 300):
        try:
            assert evaluate(SMALL, {"t": mutant}, threads=1).ods == 1
        except ValueError as error:
            assert str(error).startswith(("t: ", "the truth"))
            refused += 1
    assert refused > 150


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "content", [mat_bytes(SMALL, SMALL, compress=False), encoded("npy")], ids=["mat", "npy"]
)
def test_damage_to_a_plain_file_gives_a_score_or_a_message(content):
    scores = []
    for mutant in mutations(content, 1000):
        with contextlib.suppress(ValueError):
            scores.append(evaluate(SMALL, mutant, threads=1).ods)
    assert 0 < len(scores) < 700
    assert 0 <= min(scores) <= max(scores) <= 1
