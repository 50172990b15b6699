"""The examples in docs/from-canny.md give what the page says."""

import doctest

from tests.docs.blocks import blocks
from tests.web.clients import ROOT


def test_examples():
    page = ROOT / "docs" / "from-canny.md"
    found = blocks(page.read_text("utf-8"))
    assert {language for language, _ in found} == {"pycon"}
    session = doctest.DocTestParser().get_doctest(
        "\n".join(code for _, code in found), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(verbose=False).run(session).failed == 0
