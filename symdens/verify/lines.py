"""Hold what a reader sees, the lines and the results, against what the steps claim.

Notation such as p(x), ℓ or θ̂ stands for the density as given, or for the value of a claim. With
that put in, both sides of a line are formulas, which have to agree.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import sympy as sp
from sympy import Expr, Symbol

from .. import families
from ..algebra.evaluate import Undefined
from ..record.estimation import Record
from ..record.inference import Named
from ..record.steps import Given, Hat, Line, Over, Slope, Step, Sub
from ..record.verdicts import Verdict
from .oracle import AGREEMENT

ROUNDED = 1e-7  # a decimal is shown with eight digits
NOTATION = (Given, Hat, Over, Slope, Sub, sp.Derivative)
Meanings = dict[Expr, Expr]
Result = tuple[str, Expr, Expr | None]  # its name, its formula, and the one that a step claims
Kind = TypeVar("Kind")


class Unread(Undefined):
    """A formula holds notation that stands for nothing here."""


@dataclass(frozen=True)
class Place:
    """Where formulas are compared. `judge` takes two values and the digits that they must share."""

    value: Callable[[Expr], Any]
    judge: Callable[[Any, Any, float], Verdict]


def given(operator: str, subject: Expr | Iterable[Expr], *conditions: Expr) -> Expr:
    subjects = [subject] if isinstance(subject, Expr) else subject
    return Given(Symbol(operator), sp.Tuple(*subjects), *conditions)


def claims_of(kind: type[Kind], *steps: Step) -> list[Kind]:
    return [claim for step in steps for claim in step.claims if isinstance(claim, kind)]


def plain(e: Expr, symbols: Iterable[Symbol]) -> Expr:
    """The formula, if it is one in these symbols."""
    if e.has(*NOTATION) or not e.free_symbols <= set(symbols):
        raise Unread
    return e


def integrated(e: Expr, density: Expr, mean: Callable[[Expr], Any]) -> Expr:
    """With each integral as a number, given the `mean` of a term under the density."""
    found = {over: mean(over.args[1] / density) for over in e.atoms(Over)}
    return e.xreplace({over: sp.Float(value, 100) for over, value in found.items()})


def density_of(named: Named, variable: Symbol) -> Expr:
    """What the catalogue's family of this name makes the density of a number."""
    family = families.get(named.family)
    values = {family.symbols[name]: value for name, value in named.params.items()}
    stretch = 1 if family.support.integer else abs(sp.diff(named.of, variable))
    return family.density.xreplace(values | {family.variable: named.of}) * stretch


def compared(places: Iterable[Place], shown: Expr, right: Expr) -> Verdict | None:
    """None if they could be compared nowhere."""
    if shown == right:
        return Verdict("checked")
    verdict, digits = None, ROUNDED if sp.Tuple(shown, right).has(sp.Float) else AGREEMENT
    for place in places:
        with suppress(Undefined):
            actual = place.value(right)
            try:
                claimed = place.value(shown)
            except Unread:
                raise
            except Undefined:
                claimed = "no real number"
            if not (verdict := place.judge(claimed, actual, digits)).ok:
                break
    return verdict


class Reader(ABC):
    """What the notation of one method means."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @abstractmethod
    def places(self) -> Iterable[Place]: ...

    @abstractmethod
    def meanings(self, step: Step) -> Mapping[Expr, Expr]: ...

    @abstractmethod
    def results(self) -> Iterator[Result]: ...

    def line(self, step: Step, line: Line) -> Verdict | None:
        """None for a definition, or a formula that holds of any family."""
        if line.relation in "≤≥":
            return None
        meanings = self.meanings(step)
        return compared(self.places(), line.right.xreplace(meanings), line.left.xreplace(meanings))

    def judge_lines(self) -> tuple[int, Verdict]:
        """The first step that shows a wrong line, or else 0, and the verdict."""
        unread = 0
        for number, step in enumerate(self.record.steps, 1):
            for place, line in enumerate(step.lines, 1):
                if (verdict := self.line(step, line)) is None:
                    unread += 1
                elif not verdict.ok:
                    return number, _about(f"line {place} of step {number}", verdict)
        total = sum(len(step.lines) for step in self.record.steps)
        return 0, Verdict("checked", f"{unread} of {total} are not tested." if unread else "")

    def judge_results(self) -> Verdict:
        for name, e, claimed in self.results():
            if claimed is None:
                return Verdict("undecided", f"No step claims the result {name}.")
            if (verdict := compared(self.places(), e, claimed)) is not None and not verdict.ok:
                return _about(f"the result {name}", verdict)
        return Verdict("checked")


def _about(what: str, verdict: Verdict) -> Verdict:
    return Verdict(verdict.status, f"That is {what}.", verdict.counterexample)
