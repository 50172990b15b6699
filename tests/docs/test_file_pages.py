"""The examples on the pages about files, run as they are written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.blocks import blocks
from tests.web.clients import ROOT


@pytest.mark.parametrize(
    ("page", "made"),
    [("files.md", {"clean.pdf", "soft", "edges.png"}), ("batch.md", {"edges", "overlays"})],
)
def test_examples_make_their_files(page, made):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks((ROOT / "docs" / page).read_text("utf-8")):
        if language == "python":
            exec(code, {})
        else:
            subprocess.run(["bash", "-ec", code], env=os.environ | {"PATH": path}, check=True)
    assert {found.name for found in Path().iterdir()} == {"samples", *made}
