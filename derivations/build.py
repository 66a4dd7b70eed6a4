"""Build the book: each script's page and figures go beside it, and its code to codegen_out/.

python derivations/build.py [the start of a script's name]
"""

import runpy
import shutil
import sys
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).resolve().parent
SCRIPTS = sorted(HERE.glob("[0-9]*.py"))
PARTS = {
    "01": "The lecture notes, each result checked as it is printed",
    "06": "Classic exercises",
    "13": "Tables",
    "15": "A family of your own",
}
INTRODUCTION = """# The checked textbook

Each page comes from the script of the same name, and the scripts' code is in
[codegen_out](../codegen_out). `python derivations/build.py` rebuilds all three."""


class Book:
    """What a script's `work` is handed. Each method gives a block of its page."""

    def __init__(self, script, root):
        self.stem, self.root, self.code = script.stem, root, root / "codegen_out"

    def shipped(self, derivation):
        """The steps, once the code is verified and written."""
        derivation.write(self.code)
        return derivation.to_markdown()

    def verified(self, derivation):
        assert derivation.verify().ok
        return derivation.to_markdown()

    def claim(self, derivation, name, formula, holds=True):
        verdict = derivation.check(name, formula)
        assert verdict.ok if holds else verdict.status == "refuted", verdict
        return f"The claim `{name} = {formula}`:\n\n```text\n{verdict}\n```"

    def figure(self, caption, draw, width=8):
        """`draw` takes an empty Matplotlib figure."""
        draw(figure := Figure())
        figure.set(size_inches=(width, 2.8), layout_engine="constrained")
        (folder := self.root / "derivations").mkdir(exist_ok=True)
        figure.savefig(folder / f"{self.stem}.png", dpi=80, metadata={"Software": None})
        return f"![{caption}]({self.stem}.png)"

    def table(self, *rows):
        first, *others = (f"| {' | '.join(row)} |" for row in rows)
        return "\n".join([first, "|---" * len(rows[0]) + "|", *others])

    def math(self, derivation, *sides):
        """An equation that may stand in a table."""
        tex = " = ".join(map(derivation.latex, sides)).replace("|", r"\vert ")
        return f"$`{tex}`$"


def title(script):
    return script.read_text(encoding="utf-8").partition("\n")[0].strip('".')


def page(script, root):
    """The script's docstring, whatever its `work` yields, and links to its neighbours."""
    scope, place = runpy.run_path(str(script)), SCRIPTS.index(script)
    introduction = scope["__doc__"].partition("\n\n")[2]
    links = [f"[{title(s)}]({s.stem}.md)" for s in SCRIPTS[place + 1 : place + 2]]
    last = " · ".join(
        ["[Contents](README.md)", f"[Script]({script.name})", *(f"Next: {k}" for k in links)]
    )
    blocks = [f"# {title(script)}", introduction, *scope["work"](Book(script, root)), last]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def contents():
    lines = [INTRODUCTION]
    for number, script in enumerate(SCRIPTS, 1):
        lines += ["", f"## {part}", ""] if (part := PARTS.get(script.name[:2])) else []
        lines.append(f"{number}. [{title(script)}]({script.stem}.md)")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if not sys.argv[1:]:
        shutil.rmtree(HERE.parent / "codegen_out", ignore_errors=True)
    for script in (each for each in SCRIPTS if each.name.startswith("".join(sys.argv[1:2]))):
        script.with_suffix(".md").write_text(page(script, HERE.parent), "utf-8", newline="\n")
        print(script.with_suffix(".md").name)
    (HERE / "README.md").write_text(contents(), "utf-8", newline="\n")
