"""What the notation of a maximum-entropy derivation means."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ...record.entropy import Maxent
from ...record.steps import Line, Meets, Over, Partition, Slope, Step, Variation
from ...record.verdicts import Verdict
from ..lines import (
    Meanings,
    Place,
    Reader,
    Result,
    Unread,
    claims_of,
    compared,
    density_of,
    given,
    integrated,
    plain,
)
from .trials import Trial


class MaxentReader(Reader):
    """Each line holds at the solution."""

    record: Maxent

    def __init__(self, record: Maxent, trials: Callable[[], list[Trial]]) -> None:
        super().__init__(record)
        self._trials = trials

    def places(self) -> Iterator[Place]:
        for trial in self._trials():
            for x in trial.cuts[1::4] or trial.cuts:
                yield Place(partial(self._value, trial, x), partial(self._judge, trial))

    def _value(self, trial: Trial, x: float, e: Expr) -> Any:
        def mean(term: Expr) -> Any:
            value, error = trial.mean(plain(term, trial.at(x)))
            if not error < 1e-20:
                raise Unread
            return value

        e = integrated(e, self.record.family.density, mean)
        return trial.oracle(plain(e, trial.at(x)), trial.at(x))

    def _judge(self, trial: Trial, claimed: Any, actual: Any, digits: float) -> Verdict:
        claimed = trial.oracle.c.inf if isinstance(claimed, str) else claimed
        return trial.compare("a line", claimed, actual, 0, max(digits, trial.digits))

    def meanings(self, step: Step) -> Meanings:
        record, problem = self.record, self.record.problem
        p, density = given("p", record.family.variable), record.family.density
        across = partial(Over, Symbol("series" if record.family.support.integer else "integral"))
        entropy = 1 - problem.first - sp.Add(*(c.multiplier * c.mean for c in problem.each))
        for stated in claims_of(Meets, *record.steps):
            entropy = entropy if stated.entropy is None else stated.entropy
        found = {p: density, across(p): sp.S.One, across(density): sp.S.One}
        found |= {across(each.feature * p): each.mean for each in problem.each}
        found |= {Symbol("H"): entropy, across(p * sp.log(p / problem.base)): -entropy}
        if any(line.left == Symbol("H_L") for line in step.lines):
            # Its terms are 0 at the solution, so let each constraint miss by 1.
            found |= {
                across(e * p): found[across(e * p)] + 1
                for e in (1, *(c.feature for c in problem.each))
            }
            found[Symbol("H_L")] = entropy + sp.Add(*problem.multipliers)
        return found | {sp.log(Symbol("Z")): c.log_mass for c in claims_of(Partition, step)}

    def line(self, step: Step, line: Line) -> Verdict | None:
        p, other = given("p", self.record.family.variable), 2 * self.record.family.density
        for claim in claims_of(Variation, step):
            if line.left == Slope(Symbol("H_L"), p):  # which is 0 at the solution
                sides = (
                    e.xreplace({p: other, claim.height: other}) for e in (line.right, claim.slope)
                )
                return compared(self.places(), *sides)
        return super().line(step, line)

    def results(self) -> Iterator[Result]:
        record, solved = self.record, self.record.solved
        meanings = self.meanings(Step(()))
        for symbol, e in record.equations.items():
            (value,) = (c.value for c in record.problem.each if c.multiplier == symbol)
            yield f"the equation for {symbol}", e.xreplace(meanings) + value, value
        if solved:
            yield "density", solved.density, record.family.density
            yield "entropy", solved.entropy, meanings[Symbol("H")]
        if solved and record.named:
            named = density_of(record.named, record.family.variable)
            yield "distribution", named, record.family.density
