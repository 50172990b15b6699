"""The Python examples of the README and of the method's page."""

import re
from pathlib import Path

import pytest

import bpr_edge

ROOT = Path(__file__).resolve().parents[2]


def run_examples(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        exec(example, names)
    return names


def test_readme_example_outlines_the_sample(monkeypatch):
    monkeypatch.chdir(ROOT)
    found = run_examples("README.md")
    assert found["edges"].any() and ((found["soft"] >= 0.5) == found["edges"]).all()
    assert len(found["paths"]) > 50 and found["regions"].max() > 20


def test_reference_runs_and_names_everything_public(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert run_examples("docs/api.md")["edges"].any()
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in bpr_edge.__all__ if f"`{name}" not in page] == []


def test_method_example_trains_the_upright_steps():
    assert run_examples("docs/method.md")["detector"].model.cover.labels.tolist() == [1, 5]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
