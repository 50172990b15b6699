"""Manifests as earlier releases, editors and failing disks leave them."""

import json
import random

import pytest

from bpr_edge import detect_files
from bpr_edge.batch.manifest import MANIFEST_NAME, Manifest
from tests.batch.folders import fill, listing, snapshot
from tests.files.mutations import mutated

# As the first release wrote it. Never change this: later releases must still read it.
VERSION_1 = (
    '{"manifest": "bpr-edge", "version": 1}\n'
    '{"input": "a.jpg", "extension": "png", "status": "done", "source": "/in/a.jpg", "size": 9, '
    '"modified_ns": 1, "changed_ns": 2, "checksum": "00000000000000aa", "settings": {"version": "0.1.0"}, '
    '"outputs": [{"path": "a.png", "size": 5, "modified_ns": 3, "checksum": "00000000000000bb"}]}\n'
)
ODD_VALUES = [None, -1, 1e400, 10**30, "", "\0", "\ud800", "x" * 5000, "../in/a.bmp", "/", [], [[]], {}, True]


@pytest.fixture
def folders(tmp_path):
    source, out = fill(tmp_path / "in", "a.bmp", "b.bmp", "sub/c.bmp"), tmp_path / "out"
    detect_files(source, out)
    return source, out


def contents(folder):
    return {name: content for name, (content, _) in snapshot(folder).items()}


def test_first_version_is_read(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text(VERSION_1)
    with Manifest(tmp_path / MANIFEST_NAME) as manifest:
        assert manifest.get("a.jpg", "png").outputs[0].size == 5
        assert manifest.lists("a.png", "00000000000000bb")


def test_newer_version_is_refused_and_left_alone(folders):
    source, out = folders
    newer = VERSION_1.replace('"version": 1}', '"version": 2}')
    (out / MANIFEST_NAME).write_text(newer)
    with pytest.raises(ValueError, match=r"newer bpr-edge.*upgrade"):
        detect_files(source, out)
    assert (out / MANIFEST_NAME).read_text() == newer


def test_torn_last_line_costs_one_file(folders):
    source, out = folders
    (out / MANIFEST_NAME).write_bytes((out / MANIFEST_NAME).read_bytes()[:-30])
    assert detect_files(source, out).done == 1
    assert detect_files(source, out).current == 3


def test_windows_editor_costs_nothing(folders):
    source, out = folders
    (out / MANIFEST_NAME).write_text((out / MANIFEST_NAME).read_text().rstrip(), "utf-8-sig", newline="\r\n")
    assert detect_files(source, out).current == 3


def test_lost_manifest_costs_only_time(folders):
    source, out = folders
    (out / MANIFEST_NAME).unlink()
    assert detect_files(source, out, sensitivity=0.9).done == 3


def test_manifest_cannot_have_a_file_outside_removed(tmp_path, folders):
    source, out = folders
    (tmp_path / "kept.png").write_bytes((out / "a.png").read_bytes())
    for path in ("../kept.png", str(tmp_path / "kept.png")):
        (out / MANIFEST_NAME).write_text(
            (out / MANIFEST_NAME).read_text().replace('"a.png"', json.dumps(path))
        )
        assert detect_files(source, out).done == 1
        assert (tmp_path / "kept.png").exists()


def odd_field(whole, chance):
    lines = [json.loads(line) for line in whole.splitlines()]
    line = chance.choice(lines[1:])
    record = chance.choice([line, line["outputs"][0]])
    record[chance.choice(list(record))] = chance.choice(ODD_VALUES)
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


@pytest.mark.parametrize("damage", [mutated, odd_field])
def test_no_damage_loses_or_spoils_a_file(folders, damage):
    source, out = folders
    whole, inputs, results = (out / MANIFEST_NAME).read_bytes(), snapshot(source), contents(out)
    for seed in range(150):
        (out / MANIFEST_NAME).write_bytes(damage(whole, random.Random(seed)))
        try:
            summary = detect_files(source, out, threads=1)
        except ValueError as error:
            assert "newer bpr-edge" in str(error), seed
            continue
        assert summary.done + summary.current == 3, seed
        assert results.items() <= contents(out).items(), seed
        for extra in listing(out) - results.keys():  # A garbled name reserved a place for somebody else.
            (out / extra).unlink()
    assert snapshot(source) == inputs
