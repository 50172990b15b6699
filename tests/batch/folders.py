"""Looking at folders of results."""

import json

import numpy as np

from bpr_edge import detect, read_image
from bpr_edge.batch.manifest import MANIFEST_NAME
from tests.files.images import save, shapes


def fill(folder, *names):
    """A different image under each name."""
    for seed, name in enumerate(names):
        save(folder / name, shapes(seed))
    return folder


def listing(folder):
    """Every file but the manifest, hidden ones too."""
    paths = (path for path in folder.rglob("*") if not path.is_dir() and path.name != MANIFEST_NAME)
    return {path.relative_to(folder).as_posix() for path in paths}


def snapshot(folder):
    """What changes if any file is written again, even with the same content."""
    return {name: ((folder / name).read_bytes(), (folder / name).stat().st_ino) for name in listing(folder)}


def entries(folder):
    header, *lines = map(json.loads, (folder / MANIFEST_NAME).read_text().splitlines())
    assert header == {"manifest": "bpr-edge", "version": 1}
    return {line["input"]: line for line in lines}


def assert_is_result(result, source, page=0, **options):
    np.testing.assert_array_equal(read_image(result) > 0, detect(read_image(source, page), **options))
