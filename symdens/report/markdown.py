"""A page as Markdown, for GitHub or for Jupyter."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .breaks import rows
from .latex import Latex
from .notation import Formula
from .pages import Page, Sentence, written

ROOM = 72


@dataclass(frozen=True)
class Dialect:
    """The delimiters of mathematics, with {} for the formula."""

    inline: str
    display: str


# GitHub reads what is between plain dollars as Markdown first, and so loses \, \{ _ and *.
GITHUB = Dialect("$`{}`$", "```math\n{}\n```")
JUPYTER = Dialect("${}$", "$$\n{}\n$$")


def _escaped(text: str) -> str:
    """Text that Markdown leaves as it is.

    Mathematics, links, mentions and emoji are looked for after entities are read, but not across
    an element; so what would start them goes into one.
    """

    def entity(match: re.Match[str]) -> str:
        return f"<span>&#{ord(match[0])};</span>" if match[1] else f"&#{ord(match[0])};"

    return re.sub(r"([$\\@#]|:(?=\S)|(?<=www)\.)|[`*_\[\]<>&~|]", entity, text)


def as_markdown(page: Page, dialect: Dialect = GITHUB) -> str:
    """Steps are paragraphs, since GitHub typesets no display inside a list."""
    show = page.printer(Latex, ROOM - 10)

    def delimited(delimiters: str, tex: str) -> str:
        return delimiters.format(tex.replace("<", r"\lt").replace(">", r"\gt"))

    def inline(formula: Formula) -> str:
        return delimited(dialect.inline, "".join(show.pieces(formula, inline=True)))

    def display(formula: Formula) -> str:
        first, *others = rows(show.pieces(formula), ROOM, show.width, 4)
        if others:
            body = "".join(f"\n\\\\ &\\qquad {{}}{row}" for row in others)
            first = f"\\begin{{aligned}}\n&{first}{body}\n\\end{{aligned}}"
        return delimited(dialect.display, first)

    def sentence(parts: Sentence) -> str:
        return written(parts, _escaped, "`{}`".format, inline)

    def verdict(status: str, remark: str) -> str:
        return f"{status}: {_escaped(remark)}" if remark else status

    blocks = [f"## {_escaped(page.title)}", sentence(page.setting), f"> {sentence(page.summary)}"]
    if page.results:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`*", page.results))))
        blocks[:0] = ["# The fit", f"{fence}text\n{page.results}\n{fence}"]
    for item in page.items:
        mark = f" *({verdict(item.status, item.remark)})*" if item.status else ""
        blocks.append(f"**{item.number}.** {sentence(item.reason)}.{mark}")
        blocks += map(display, item.formulas)
    if page.code:
        listed = ", ".join(f"`{name}` {verdict(*told)}" for name, *told in page.code)
        blocks.append(f"**Generated code.** {listed.removesuffix('.')}.")
    return "\n\n".join(blocks) + "\n"
