"""Model files: they keep opening, and nothing in one can crash a detector or make it spend without bound."""

import io
import json
import zipfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpr_edge
from bpr_edge.folder_training.portrait import describe, draw
from bpr_edge.recognition.corrections import MAX_CORRECTIONS
from bpr_edge.recognition.lesson import MAX_LESSONS, MAX_SAMPLES, MAX_SPHERES
from bpr_edge.recognition.model import read_model
from bpr_edge.recognition.model_file import MAX_MODEL_BYTES, MAX_MODEL_SPHERES, ModelError, to_arrays
from bpr_edge.teaching.learning.dense_lessons import Pixels
from tests.teaching.scenes import (
    BARS,
    BRIGHT_DISCS,
    DARK_DISCS,
    around,
    found_share,
    taught_on_seams,
    three_kinds,
)

# Never write this file again. It was taught to keep the dark discs of `three_kinds` and to drop its bars.
FORMAT_1 = Path(__file__).with_name("format-1.npz")
OLD_ARRAYS = dict(np.load(FORMAT_1))
IMAGE = three_kinds(1)


@cache
def arrays_of_format_2():
    """With every part that a model can have."""
    taught = bpr_edge.Detector(FORMAT_1).teach(IMAGE, drop=around(BRIGHT_DISCS[0])).model
    dense = taught_on_seams().model.memory.dense
    few = dense._replace(replaces=False, **{name: getattr(dense, name)[::16] for name in Pixels._fields})
    return to_arrays(replace(taught, memory=replace(taught.memory, dense=few)))


def packed(arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def with_header(arrays, **changes):
    header = json.loads(arrays["header"].tobytes()) | changes
    return arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


def opened(data):
    return bpr_edge.Detector(read_model(io.BytesIO(data), "upload.npz"))


def works_or_is_refused(data):
    try:
        detector = opened(data)
    except ModelError:
        return
    image = IMAGE[:96, :96]
    strength = detector.strength(image)
    assert ((strength >= 0) & (strength <= 1)).all()
    assert np.array_equal(strength >= 0.5, detector.detect(image))
    json.dumps([describe(detector.model), detector.explain(image, 20, 50).as_dict()], allow_nan=False)
    assert draw(detector.model).startswith(b"\x89PNG")
    assert detector.teach(IMAGE, drop=around(BARS[0])).model.lessons


def test_a_file_of_format_1_keeps_opening_and_keeps_its_lesson():
    edges = bpr_edge.detect(IMAGE, model=FORMAT_1)
    assert found_share(edges, BARS[1]) < 0.05
    assert min(found_share(edges, DARK_DISCS[1]), found_share(edges, BRIGHT_DISCS[1])) > 0.95


def test_a_file_of_format_1_can_be_taught_further():
    edges = bpr_edge.Detector(FORMAT_1).teach(three_kinds(), drop=around(BRIGHT_DISCS[0])).detect(IMAGE)
    assert max(found_share(edges, BARS[1]), found_share(edges, BRIGHT_DISCS[1])) < 0.05
    assert found_share(edges, DARK_DISCS[1]) > 0.95


def test_a_file_from_a_big_endian_machine_gives_the_same_pixels():
    swapped = {name: array.astype(array.dtype.newbyteorder(">")) for name, array in OLD_ARRAYS.items()}
    assert np.array_equal(opened(packed(swapped)).detect(IMAGE), bpr_edge.detect(IMAGE, model=FORMAT_1))


def repeated(prefix, count):
    def change(arrays):
        parts = {
            name: one for name, one in arrays.items() if name.startswith(prefix) and "projection" not in name
        }
        return arrays | {name: np.resize(one, (count, *one.shape[1:])) for name, one in parts.items()}

    return change


LESSON = {"sensitivity": 0.5, "scale": None, "measured_at": 1, "keep": 0, "drop": 0}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (partial(with_header, version=3), "upgrade bpr-edge"),
        (partial(with_header, description="x" * 5000), "description"),
        (partial(with_header, front_end_settings={str(key): 1 for key in range(20_000)}), "header is over"),
        (partial(with_header, lessons=[LESSON | {"measured_at": 64}] * 2), "measured_at"),
        (partial(with_header, lessons=[LESSON]), "lessons that it does not have"),
        (partial(with_header, lessons=[LESSON] * (MAX_LESSONS + 1)), "lessons"),
        (repeated("cover.", MAX_MODEL_SPHERES + 1), "spheres"),
        (repeated("kinds.", MAX_SPHERES + 1), "spheres"),
        (repeated("samples.", MAX_SAMPLES + 1), "samples"),
        (repeated("corrections.", MAX_CORRECTIONS + 1), "corrections"),
        (lambda arrays: arrays | {"padding": np.zeros(MAX_MODEL_BYTES, np.uint8)}, "MB"),
        (lambda arrays: arrays | {"kinds.votes": np.array([print], object)}, "pickle"),
        (lambda arrays: {name: one for name, one in arrays.items() if name != "kinds.radii"}, "kinds.radii"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_asks_too_much_is_refused_by_name(change, cause):
    with pytest.raises(ModelError, match=f"upload.npz: .*{cause}"):
        opened(packed(change(arrays_of_format_2())))


def test_an_array_that_claims_more_than_it_holds_is_refused():
    claim, buffer = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(ModelError, match=r"upload\.npz"):
        opened(buffer.getvalue())


@given(st.integers(0, 2**32 - 1))
def test_damaged_bytes_work_or_are_refused(seed):
    random, data = np.random.default_rng(seed), np.fromfile(FORMAT_1, np.uint8)
    # The directory at the end has no checksum, so damage there goes furthest.
    at = random.integers(len(data) - 1200 if seed % 2 else 0, len(data), random.integers(1, 5))
    data[at] = random.integers(0, 256, len(at))
    works_or_is_refused(data[: at[0] if seed % 5 == 0 else None].tobytes())


CHANGES = [
    lambda array, _: array[:0],
    lambda array, _: array[:1],
    lambda array, _: array[..., :-1],
    lambda array, _: array[..., None],
    lambda array, _: array.T,
    lambda array, _: array.ravel()[0],
    lambda array, _: np.zeros_like(array),
    lambda array, _: np.ones_like(array),
    lambda array, random: random.permutation(array),
    lambda array, random: array * random.choice([-1, 1e-30, 0.5, 3, 1e4, 1e30]),
    lambda array, random: array.astype(random.choice(["?", "u1", "i1", "u8", "f2", "f4", "f8", "g"])),
    lambda array, random: np.where(random.random(array.shape) < 0.1, random.choice([0, 1e6, np.nan]), array),
]


@pytest.mark.parametrize("is_old", [False, True])
@given(st.data(), st.sampled_from(CHANGES), st.integers(0, 99))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_changed_arrays_work_or_are_refused(is_old, data, change, seed):
    arrays = OLD_ARRAYS if is_old else arrays_of_format_2()
    name = data.draw(st.sampled_from(sorted(arrays)))
    with np.errstate(all="ignore"):
        changed = change(arrays[name], np.random.default_rng(seed))
    works_or_is_refused(packed(arrays | {name: changed}))


_NUMBERS = st.sampled_from([None, -1, 0, 1e-3, 0.5, 1, 4, 1e300, "1"])


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "rule": st.sampled_from(["cosine", "hausdorff", "other"]),
            "front_end_kind": st.sampled_from(["window", "lines", "scan", "photo", "other"]),
            "art": st.dictionaries(st.sampled_from(["a", "c", "d", "theta"]), _NUMBERS, max_size=1),
            "lessons": st.lists(
                st.fixed_dictionaries(
                    {"scale": st.integers(0, 5), "white": st.sampled_from([1e-3, 1]), "floor": _NUMBERS}
                ),
                max_size=2,
            ),
        },
    )
)
def test_changed_headers_work_or_are_refused(changes):
    works_or_is_refused(packed(with_header(OLD_ARRAYS, **changes)))
