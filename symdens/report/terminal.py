"""A page as plain text."""

from __future__ import annotations

import re

from .breaks import BREAK, rows
from .pages import Page, Sentence, written
from .text import Text

WIDTH = 96
_MARGIN = 10  # for the verdict
_SPACE = "\ue001"  # one that does not break


def as_text(page: Page) -> str:
    """Numbered steps, each with its verdict if there is one."""
    show, inline = page.printer(Text, WIDTH - 20), page.printer(Text, WIDTH - 30)

    def block(pieces: list[str], first: str, indent: int, width: int = WIDTH) -> list[str]:
        top, *others = rows([first + pieces[0], *pieces[1:]], width, show.width, indent)
        return [top, *(" " * indent + row.lstrip() for row in others)]

    def paragraph(sentence: Sentence, first: str = "", width: int = WIDTH) -> list[str]:
        text = written(
            sentence, str, str, lambda f: BREAK.join(inline.pieces(f)).replace(" ", _SPACE)
        )
        pieces = [p.replace(_SPACE, " ") for p in re.split(f"(?= )|{BREAK}", text)]
        return block(pieces, first, len(first), width)

    lines = [page.results, ""] * bool(page.results)
    lines += [page.title, *paragraph(page.setting), *paragraph(page.summary)]
    for item in page.items:
        top, *others = paragraph(item.reason, f"{item.number}. ", WIDTH - _MARGIN)
        gap = " " * max(WIDTH - _MARGIN + 1 - int(show.width(top)), 1)
        lines += ["", f"{top}{gap}{item.status}".rstrip(), *others]
        for formula in item.formulas:
            lines += block(show.pieces(formula), " " * 5, 9)
        if item.remark:
            lines += paragraph((f"{item.status}: {item.remark}",), " " * 5)
    if page.code:
        lines += ["", "Generated code"]
    for name, status, remark in page.code:
        lines += paragraph((": ".join(filter(None, (name, status, remark))),), " " * 5)
    return "\n".join(lines)
