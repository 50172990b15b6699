import shutil

import pytest

from tests.web.clients import SAMPLES


@pytest.fixture(autouse=True)
def _beside_the_samples(tmp_path, monkeypatch):
    """Examples run in an empty folder with a copy of the samples, as at the top of a checkout."""
    shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
