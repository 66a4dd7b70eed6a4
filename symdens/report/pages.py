"""A derivation as a page of text or of Markdown."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator

from sympy import Expr

from ..model.domain import Domain
from ..model.space import domains
from ..record.estimation import Record
from ..record.steps import Name, Prose, Step
from ..record.verdicts import Verification
from .latex import Latex
from .notation import Textbook
from .text import Text

WIDTH = 96
UNVERIFIED = Verification({})


def _setting(record: Record) -> Prose:
    """The support and the domains, as a sentence."""

    def member(symbol: Expr, domain: Domain) -> Iterator[str | Expr]:
        if domain.shape:
            yield from (symbol, f" in {domain}")
        elif domain.integer:
            yield from (symbol, " an integer from ", domain.lo, " to ", domain.hi)
        else:
            yield from (symbol, f" in {domain.ends[0]}", domain.lo, ", ", domain.hi, domain.ends[1])

    family = record.family
    parts = list(member(family.variable, family.support))
    for symbol in record.declared:
        domain = domains(family)[symbol]
        parts += ["; ", *member(symbol, domain), ", known" if symbol in record.known else ""]
    return tuple(parts)


def _sentence(
    prose: Prose, formula: Callable[[Expr], str], name: Callable[[str], str] = str
) -> str:
    return "".join(
        name(part) if isinstance(part, Name) else part if isinstance(part, str) else formula(part)
        for part in prose
    )


def _lines(step: Step, show: Textbook) -> list[tuple[str, str, str]]:
    """The two sides of each line and their relation; then what any new abbreviation means."""
    definitions = show.abbreviate(side for line in step.lines for side in (line.left, line.right))
    lines = [(show(line.left), line.relation, show(line.right)) for line in step.lines]
    return [*lines, *((name, "=", meaning) for name, meaning in definitions)]


def as_text(record: Record, verdicts: Verification = UNVERIFIED) -> str:
    """Numbered steps, each with its verdict if there is one."""
    show = Text(record.family.variable, record.statistics)
    lines = [
        f"{record.title} for {record.family.name}",
        _sentence(_setting(record), show),
    ]
    for number, step in enumerate(record.steps, 1):
        reason = _sentence(step.reason, lambda e: show(e).replace(" ", "\0")).replace("`", "")
        block = textwrap.wrap(
            f"{number}. {reason}", WIDTH - 10, subsequent_indent="   ", break_long_words=False
        )
        if (verdict := verdicts.steps.get(number)) is not None:
            shown = sum(not unicodedata.combining(char) for char in block[0])
            block[0] += " " * max(WIDTH - 8 - shown, 2) + verdict.status
        block += ["     " + " ".join(line) for line in _lines(step, show)]
        if verdict is not None and not verdict.ok:
            block.append(f"     {verdict}")
        lines += ["", *(line.replace("\0", " ") for line in block)]
    if verdicts.code:
        lines += ["", "Generated code", *(f"     {name}: {v}" for name, v in verdicts.code.items())]
    return "\n".join(lines)


def _escaped(text: str) -> str:
    """Text that Markdown, its mathematics and its HTML all leave as it is."""
    return re.sub(r"[^\w\s,]|_", lambda match: f"&#{ord(match[0])};", text)


def as_markdown(record: Record, verdicts: Verification = UNVERIFIED) -> str:
    """The same page with typeset formulas, for GitHub and Jupyter."""
    show = Latex(record.family.variable, record.statistics)
    relations = {"=": "=", "≤": r"\le", "≥": r"\ge", "∝": r"\propto", "→": r"\to", "≈": r"\approx"}

    def inline(e: Expr) -> str:
        return f"${show(e)}$"

    blocks = [
        f"## {record.title} for {_escaped(record.family.name)}",
        _sentence(_setting(record), Text(record.family.variable, ())),
    ]
    for number, step in enumerate(record.steps, 1):
        verdict = verdicts.steps.get(number)
        mark = "" if verdict is None else f" *({_escaped(str(verdict))})*"
        blocks.append(f"**{number}.** {_sentence(step.reason, inline, _escaped)}.{mark}")
        blocks += [f"$$\n{a} {relations[r]} {b}\n$$" for a, r, b in _lines(step, show)]
    if verdicts.code:
        listed = ", ".join(f"`{name}` {_escaped(str(v))}" for name, v in verdicts.code.items())
        blocks.append(f"**Generated code.** {listed}.")
    return "\n\n".join(blocks) + "\n"
