"""The checked-in book and generated code are what the scripts produce today."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = runpy.run_path(str(ROOT / "derivations" / "build.py"))
STALE = "is stale. Run: python derivations/build.py"


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("script", BUILD["SCRIPTS"], ids=lambda script: script.stem)
def test_a_page_and_its_code_are_fresh(script, tmp_path):
    page = BUILD["page"](script, tmp_path)
    assert page == text(script.with_suffix(".md")), f"{script.stem}.md {STALE}"
    for path in tmp_path.rglob("*.py"):
        assert text(path) == text(ROOT / path.relative_to(tmp_path)), f"{path.name} {STALE}"
    for link in re.findall(r"\]\(([\w./]+)\)", page):
        assert (script.parent / link).stat().st_size < 60_000


def test_the_index_lists_every_page():
    assert BUILD["contents"]() == text(ROOT / "derivations" / "README.md"), f"The index {STALE}"
    assert len([*ROOT.glob("derivations/[0-9]*.md")]) == len(BUILD["SCRIPTS"]) > 0
