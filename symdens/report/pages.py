"""What the page of a derivation says, in no format yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import sympy as sp
from sympy import Symbol

from ..algebra.forms import length
from ..record.estimation import Record
from ..record.steps import Name, Prose, Step
from ..record.verdicts import Verdict, Verification
from .arrange import arranged
from .breaks import BREAK
from .names import name_parts, renamed
from .notation import Formula, Textbook
from .setting import setting

UNVERIFIED = Verification({})
LONG = 9  # leaves and functions, beyond which a statistic gets a short name
_JOINS = (" = ", " / ", " > ", " < ", " ≤ ", " ≥ ", " → ", " ≈ ")
_MEANINGS = {"proved": "reduced to zero exactly", "checked": "confirmed numerically"}
Notation = TypeVar("Notation", bound=Textbook)


class Code(str):
    """A name from the library, among the words."""


Sentence = tuple[str | Formula, ...]


@dataclass(frozen=True)
class Item:
    """A step. `remark` explains a verdict that is not a pass."""

    number: int
    reason: Sentence
    formulas: tuple[Formula, ...]
    status: str
    remark: str


@dataclass(frozen=True)
class Page:
    """A string is words, which no format may read as markup."""

    record: Record
    title: str
    setting: Sentence
    standing: str  # unverified, verified or failed
    summary: Sentence
    items: tuple[Item, ...]
    code: tuple[tuple[str, str, str], ...]  # each check of the generated code: name, status, remark
    names: frozenset[str]
    results: str = ""  # of a fit: lines in aligned columns, to stand above the steps

    def printer(self, notation: type[Notation], room: float) -> Notation:
        return notation(self.record.family.variable, self.record.statistics, room, self.names)


def written(
    sentence: Sentence,
    words: Callable[[str], str],
    code: Callable[[str], str],
    formula: Callable[[Formula], str],
) -> str:
    """The sentence, given how a format writes each kind of part."""
    return "".join(
        code(part)
        if isinstance(part, Code)
        else words(part)
        if isinstance(part, str)
        else formula(part)
        for part in sentence
    )


def describe(record: Record, verdicts: Verification = UNVERIFIED) -> Page:
    """Everything that the formats have in common."""
    names = _names(record)
    items, short = [], dict[Symbol, Symbol]()
    for number, step in enumerate(record.steps, 1):
        new = _abbreviate(record, step, short, names)
        formulas = [
            (
                sp.S(line.left).xreplace(short),
                f"{BREAK} {line.relation} ",
                sp.S(line.right).xreplace(short),
            )
            for line in step.lines
        ]
        formulas += [(short[symbol], " = ", symbol) for symbol in new]
        reason = _sentence(step.reason, short)
        items.append(Item(number, reason, tuple(formulas), *_told(verdicts.steps.get(number))))
    return Page(
        record,
        f"{record.title} for {record.family.name}",
        setting(record),
        *_standing(verdicts),
        tuple(items),
        tuple((name, *_told(verdict)) for name, verdict in verdicts.code.items()),
        frozenset(names),
    )


def _names(record: Record) -> set[str]:
    """The symbols that stand on the page under their own names."""
    sides = (side for s in record.steps for line in s.lines for side in (line.left, line.right))
    symbols = {record.family.variable, *record.declared}.union(
        *(sp.S(e).atoms(Symbol) for e in sides)
    )
    return {symbol.name for symbol in symbols - {each.symbol for each in record.statistics}}


def _abbreviate(
    record: Record, step: Step, short: dict[Symbol, Symbol], names: set[str]
) -> list[Symbol]:
    """Add a short name for each long statistic that is new in this step, and return those."""
    sides = (sp.S(side) for line in step.lines for side in (line.left, line.right))
    used = set().union(*(side.free_symbols for side in sides)) - set(short)
    new = [
        s.symbol for s in record.statistics if s.symbol in used and length(arranged(s.term)) > LONG
    ]
    taken = {name_parts(name)[0] for name in names}
    letter = next((letter for letter in "STUVW" if letter not in taken), "statistic")
    for symbol in new:
        short[symbol] = renamed(symbol, f"{letter}_{len(short) + 1}")
    return new


def _sentence(prose: Prose, short: dict[Symbol, Symbol]) -> Sentence:
    """Backticks mark code, and expressions with a sign between them are one formula."""
    parts: list[str | Formula] = []
    for part in prose:
        if isinstance(part, Name):
            parts.append(part)
        elif isinstance(part, str):
            runs = enumerate(part.split("`"))
            parts += [Code(run) if i % 2 else run for i, run in runs if run]
        elif parts[1:] and parts[-1] in _JOINS and isinstance(left := parts[-2], tuple):
            parts[-2:] = [(*left, parts[-1], sp.S(part).xreplace(short))]
        else:
            parts.append((sp.S(part).xreplace(short),))
    return tuple(parts)


def _told(verdict: Verdict | None) -> tuple[str, str]:
    if verdict is None:
        return "", ""
    return verdict.status, " ".join(str(verdict).removeprefix(verdict.status)[1:].split())


def _standing(verdicts: Verification) -> tuple[str, Sentence]:
    if not verdicts.verdicts:
        return "unverified", ("Not verified: call ", Code("verify()"), " for each step's verdict.")
    if faults := [f"{name} is {v.status}" for name, v in verdicts.verdicts.items() if not v.ok]:
        return "failed", (f"Verification failed: {', '.join(faults)}.",)
    counts = Counter[str](verdict.status for verdict in verdicts.verdicts.values())
    told = (f"{counts[s]} {s} ({meaning})" for s, meaning in _MEANINGS.items() if s in counts)
    return "verified", (f"Verified: {', '.join(told)}.",)
