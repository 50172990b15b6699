"""The examples in the manual."""

import re

from tests.web.clients import ROOT


def sections(page):
    """The text under each second-level heading."""
    _, *parts = re.split(r"^## (.*)\n", (ROOT / "docs" / page).read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def blocks(text):
    """Each fenced block's language and code."""
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
