"""The checked-in pages and generated code are what the scripts produce today."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parent.parent
STALE = "is stale. Run: python derivations/build.py"


def sources(folder):
    return {str(p.relative_to(folder)): p.read_text(encoding="utf-8") for p in folder.rglob("*.py")}


def test_pages_and_generated_code_are_fresh(tmp_path):
    tmp_path /= "codegen_out"  # figures go beside it
    build = runpy.run_path(str(ROOT / "derivations" / "build.py"))
    assert build["SCRIPTS"]
    for script in build["SCRIPTS"]:
        saved = script.with_suffix(".md")
        assert build["page"](script, tmp_path) == saved.read_text(encoding="utf-8"), (
            f"{saved.name} {STALE}"
        )
    assert sources(tmp_path) == sources(ROOT / "codegen_out"), f"codegen_out {STALE}"
