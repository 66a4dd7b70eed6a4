"""A page as one HTML file, which runs no script and fetches nothing."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from math_core import LatexToMathML

from .latex import Latex
from .notation import Formula
from .pages import Page, Sentence, written

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDE, NARROW = 62, 27
_BAR = "<mo [^>]*>[\u00af\u0304\u0305\u0332\u203e]</mo>"
_TEMPLATE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"""


def _image(figure: Figure) -> str:
    """The smaller of a drawing and a bitmap, as an address that holds it."""
    import matplotlib

    drawing, bitmap = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "symdens", "svg.fonttype": "path"}):
        figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    figure.savefig(bitmap, format="png", dpi=144, metadata={"Software": None})
    images = {"svg+xml": drawing.getvalue(), "png": bitmap.getvalue()}
    kind = min(images, key=lambda kind: len(images[kind]))
    return f"data:image/{kind};base64,{base64.b64encode(images[kind]).decode()}"


def _listing(source: str) -> str:
    from pygments import formatters, highlight, lexers

    marked = highlight(source, lexers.PythonLexer(), formatters.HtmlFormatter(nowrap=True))
    return f'<pre tabindex="0"><code>{marked}</code></pre>'


def _ruled(mathml: str) -> str:
    """A bar as a border, since Chromium's accent covers only part of a long term."""
    parts, opened = re.split(f"(<mover[^>]*>|{_BAR}</mover>|</mover>)", mathml), []
    for i in range(1, len(parts), 2):
        if parts[i].startswith("<mover"):
            opened.append(i)
        elif (start := opened.pop()) and parts[i] != "</mover>":
            parts[start], parts[i] = '<mrow class="bar">', "</mrow>"
    return "".join(parts)


def _verdict(status: str) -> str:
    return f'<span class="verdict {status}">{status}</span>' if status else ""


def as_html(page: Page, source: str, figures: Iterable[tuple[str, Figure]] = ()) -> str:
    """Browsers do not break MathML, so each piece of a formula is an element of its own."""
    converter = LatexToMathML(continue_on_error=True)
    printers = page.printer(Latex, WIDE), page.printer(Latex, NARROW)

    def typeset(pieces: list[str], inline: bool) -> str:
        style = "" if inline else r"\displaystyle "
        spaced = (f"{style}{'{}' * bool(i)}{piece}" for i, piece in enumerate(pieces))
        return "<wbr>".join(
            _ruled(converter.convert_with_local_state(p, displaystyle=False)) for p in spaced
        )

    def mathml(formula: Formula, inline: bool = True) -> str:
        wide, narrow = (typeset(show.pieces(formula, inline), inline) for show in printers)
        if wide == narrow:
            return wide
        return f'<span class="wide">{wide}</span><span class="narrow">{narrow}</span>'

    def sentence(parts: Sentence) -> str:
        text = written(parts, escape, lambda code: f"<code>{escape(code)}</code>", mathml)
        return re.sub(
            r"<math>(?:(?!<math>).)*</math>[,.;:]", r'<span class="kept">\g<0></span>', text
        )

    results = f'<h2>The fit</h2>\n<pre tabindex="0">{escape(page.results)}</pre>'
    body = [results, "<h2>The derivation</h2>"] * bool(page.results) + [
        f'<p class="setting">{sentence(page.setting)}</p>',
        f'<p class="standing {page.standing}">{sentence(page.summary)}</p>',
        "<ol>",
    ]
    for item in page.items:
        body.append(f"<li><p>{_verdict(item.status)}{sentence((*item.reason, '.'))}</p>")
        body += [f'<div class="formula">{mathml(f, inline=False)}</div>' for f in item.formulas]
        body += [f'<p class="remark">{escape(item.remark)}</p>'] * bool(item.remark) + ["</li>"]
    body.append("</ol>")
    for caption, figure in figures:
        image = f'<img src="{_image(figure)}" alt="{escape(caption)}">'
        body.append(f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>")
    body.append("<h2>Generated code</h2>")
    if page.code:
        checks = (
            f"<li><code>{escape(name)}</code> {_verdict(status)} {escape(remark)}</li>"
            for name, status, remark in page.code
        )
        body += ['<ul class="checks">', *checks, "</ul>"]
    body.append(_listing(source))
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return _TEMPLATE.format(title=escape(page.title), style=style, body="\n".join(body))
