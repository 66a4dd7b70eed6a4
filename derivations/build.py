"""Run every worked derivation: its page goes beside it, and its code to codegen_out/.

python derivations/build.py [the start of a script's name]
"""

import runpy
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SCRIPTS = sorted(HERE.glob("[0-9]*.py"))


def page(script, code_folder):
    """The script's docstring, then whatever its `work` yields."""
    scope = runpy.run_path(str(script))
    title, _, introduction = scope["__doc__"].strip().partition("\n\n")
    blocks = [f"# {title.removesuffix('.')}", introduction, *scope["work"](code_folder)]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


if __name__ == "__main__":
    for script in (each for each in SCRIPTS if each.name.startswith("".join(sys.argv[1:2]))):
        text = page(script, HERE.parent / "codegen_out")
        script.with_suffix(".md").write_text(text, encoding="utf-8", newline="\n")
        print(script.with_suffix(".md").name)
