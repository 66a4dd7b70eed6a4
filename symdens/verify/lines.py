"""Hold what a reader sees, the lines and the results, against what the steps claim.

Notation such as p(x), ℓ or θ̂ stands for the density as given, or for the value of a claim. With
that put in, both sides of a line are formulas, which have to agree.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import sympy as sp
from sympy import Expr, Symbol

from .. import families
from ..algebra.arrays.nodes import Array, Facts, is_array, shape_of
from ..algebra.evaluate import NotReal, Undefined
from ..model.domain import Domain
from ..record.estimation import Record
from ..record.inference import Named
from ..record.steps import Given, Hat, Line, Over, Slope, Step, Sub
from ..record.verdicts import Verdict, weakest
from .instances import instances
from .oracle import AGREEMENT, NOT_REAL, Oracle, or_text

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


def placeholder(over: Over) -> Symbol:
    """A symbol of the shape of a sum or an integral."""
    name, term = f"#{over}", over.args[1]
    return Array(name, Facts(shape_of(term))) if is_array(term) else Symbol(name, real=True)


def integrated(e: Expr, density: Expr, mean: Callable[[Expr], Any]) -> Expr:
    """With each integral as a number, given the `mean` of a term under the density."""
    found = {over: mean(over.args[1] / density) for over in e.atoms(Over)}
    return e.xreplace({over: sp.Float(value, 100) for over, value in found.items()})


def density_of(named: Named, variable: Symbol, domain: Domain) -> Expr:
    """What the catalogue's family of this name makes the density of a variable in its domain."""
    family = families.get(named.family)
    values = {family.symbols[name]: value for name, value in named.params.items()}
    if family.has_arrays:
        sizes = ((*each.shape, each.total) for each in (family.support, domain))
        values |= {a: b for a, b in zip(*sizes, strict=False) if isinstance(a, Symbol)}
    same = family.support.integer or named.of == variable
    stretch = 1 if same else abs(sp.diff(named.of, variable))
    return family.density.xreplace(values | {family.variable: named.of}) * stretch


def _read(place: Place, e: Expr, failure: type[Undefined]) -> Any:
    try:
        return place.value(e)
    except Unread:
        raise
    except failure:
        return NOT_REAL


def compared(places: Iterable[Place], shown: Expr, right: Expr) -> Verdict | None:
    """None if they could be compared nowhere."""
    if shown == right:
        return Verdict("checked")
    verdict, digits = None, ROUNDED if sp.Tuple(shown, right).has(sp.Float) else AGREEMENT
    for place in places:
        with suppress(Undefined):
            claimed, actual = _read(place, shown, Undefined), _read(place, right, NotReal)
            if actual is NOT_REAL:  # then that is the wrong one, unless the place suits neither
                claimed, actual = actual, claimed
            if actual is not NOT_REAL and not (verdict := place.judge(claimed, actual, digits)).ok:
                break
    return verdict


class Reader(ABC):
    """What the notation of one method means."""

    def __init__(self, record: Record) -> None:
        self.record, self._oracle = record, Oracle(record.family)

    @abstractmethod
    def places(self) -> Iterable[Place]: ...

    @abstractmethod
    def meanings(self, step: Step) -> Mapping[Expr, Expr]: ...

    @abstractmethod
    def results(self) -> Iterator[Result]: ...

    def line(self, step: Step, line: Line) -> Verdict | None:
        """None if the notation has no value in this family."""
        if line.relation in "≤≥":
            return None
        meanings = self.meanings(step)
        return compared(self.places(), line.right.xreplace(meanings), line.left.xreplace(meanings))

    def _in_instances(self, line: Line) -> Verdict | None:
        """For a line that holds of any family."""
        oracle, verdict = self._oracle, None
        for case, left, right, loose in instances(self.record, line):
            with suppress(Unread):
                claimed, actual = (or_text(oracle, plain(e, ()), {}) for e in (right, left))
                real = not isinstance(claimed, str) and not isinstance(actual, str)
                if real and loose and line.relation in "≤≥":
                    holds = (actual < claimed) == (line.relation == "≤")
                else:
                    holds = real and oracle.agree(claimed, actual, 0 if left and right else 1)
                if not holds:
                    return oracle.refuted((), {}, claimed, actual, f"The case is {case}.")
                verdict = Verdict("checked")
        return verdict

    def judge_line(self, step: Step, line: Line) -> Verdict | None:
        return _both(self.line(step, line), self._in_instances(line))

    def judge_lines(self) -> tuple[int, Verdict]:
        """The first step that shows a wrong line, or else 0, and the verdict."""
        verdicts = []
        for number, step in enumerate(self.record.steps, 1):
            for place, line in enumerate(step.lines, 1):
                verdicts.append(verdict := self.judge_line(step, line))
                if verdict is not None and not verdict.ok:
                    return number, _about(f"line {place} of step {number}", verdict)
        return 0, _counted(verdicts)

    def judge_results(self) -> Verdict:
        verdicts = []
        for name, e, claimed in self.results():
            if claimed is None:
                return Verdict("undecided", f"No step claims the result {name}.")
            verdict = _both(
                compared(self.places(), e, claimed), self._in_instances(Line(e, claimed))
            )
            if verdict is not None and not verdict.ok:
                return _about(f"the result {name}", verdict)
            verdicts.append(verdict)
        return _counted(verdicts)


def _both(*verdicts: Verdict | None) -> Verdict | None:
    found = [each for each in verdicts if each is not None]
    return weakest(found) if found else None


def _counted(verdicts: list[Verdict | None]) -> Verdict:
    unread = verdicts.count(None)
    return Verdict("checked", f"{unread} of {len(verdicts)} are not tested." if unread else "")


def _about(what: str, verdict: Verdict) -> Verdict:
    return replace(verdict, reason=f"That is {what}. {verdict.reason}".strip())
