"""What the notation of a Parzen derivation means."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ...record.steps import Asymptotic, Given, Hat, Line, Over, Positive, Slope, Step
from ...record.verdicts import Verdict
from ...record.windows import MEAN, ROUGHNESS, SQUARE, WIDTH, Smoothing
from ..lines import Meanings, Place, Reader, Result, claims_of, compared, given, integrated, plain
from .truth import Point, Truth


class ParzenReader(Reader):
    """A formula in the kernel's constants is the claimed one, at their values."""

    record: Smoothing

    def __init__(self, record: Smoothing, truth: Callable[[], Truth], seed: int) -> None:
        super().__init__(record)
        self._truth, self._seed = truth, seed
        self._claimed = {each.name: each.value for each in claims_of(Asymptotic, *record.steps)}
        self._constants = {s: self._claimed[s.name] for s in record.constants}

    def places(self) -> Iterator[Place]:
        truth = self._truth()
        for point, u in zip(truth.points(self._seed), truth.cuts, strict=False):
            at = truth.oracle.exact(point | {truth.u: u})

            def value(e: Expr, at: Point = at) -> Any:
                e = e.xreplace(self._constants)
                e = integrated(
                    e, self.record.family.density, lambda t: truth.mean(plain(t, [truth.u]))
                )
                return truth.oracle(plain(e, at), at)

            def judge(claimed: Any, actual: Any, digits: float, at: Point = at) -> Verdict:
                limit = digits * abs(actual)
                if not isinstance(claimed, str) and abs(claimed - actual) <= limit < truth.c.inf:
                    return Verdict("checked")
                return truth.oracle.refuted((), at, claimed, actual)

            yield Place(value, judge)

    def meanings(self, step: Step) -> Meanings:
        u, claimed = self.record.family.variable, self._claimed
        window, across = given("phi", u), partial(Over, Symbol("integral"))
        terms = {MEAN: u * window, SQUARE: u**2 * window, ROUGHNESS: window**2}
        names = {"bias": "bias", "AMISE": "amise", "AMISE_min": "error", "efficiency": "efficiency"}
        estimate = Given(Hat(Symbol("p")), sp.Tuple(Symbol("x")))
        lefts = {Symbol(shown): name for shown, name in names.items()}
        lefts |= {Hat(WIDTH): "h", given("Var", estimate): "variance"}
        found = {left: claimed[name] for left, name in lefts.items() if name in claimed}
        found |= {across(terms[symbol]): value for symbol, value in self._constants.items()}
        return (
            found | self._constants | {window: self.record.family.density, across(window): sp.S.One}
        )

    def line(self, step: Step, line: Line) -> Verdict | None:
        claimed, left, right = self._claimed, line.left, line.right
        if line.relation == "→":
            return compared(self.places(), left, claimed["consistency"]) if right == sp.oo else None
        if line.relation == "≥" and claims_of(Positive, step):
            gap = (left - right).xreplace(self.meanings(step))
            return compared(self.places(), gap, self.record.family.density)
        if left == Slope(Symbol("AMISE"), WIDTH):  # at the best h, with its terms on two sides
            first, *rest = (term.diff(WIDTH) for term in sp.Add.make_args(claimed["amise"]))
            sides = (e.xreplace({WIDTH: claimed["h"]}) for e in (right - sp.Add(*rest), first))
            return compared(self.places(), *(e.xreplace(self._constants) for e in sides))
        return super().line(step, line)

    def results(self) -> Iterator[Result]:
        record = self.record
        for name, e in (
            {s.name: e for s, e in record.constants.items()} | {**record.results}
        ).items():
            yield name, e, self._claimed.get(name)
