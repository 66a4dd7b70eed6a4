"""What the notation of a maximum-entropy derivation means."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.nodes import is_array
from ...model.constraints import paired
from ...record.entropy import Maxent
from ...record.steps import Line, Over, Partition, Slope, Step, Variation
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
from ..oracle import Values
from .trials import Trial


def places(trial: Trial) -> Iterator[Place]:
    def value(at: Values, e: Expr) -> Any:
        def mean(term: Expr) -> Any:
            value, error = trial.mean(plain(term, at))
            if not error < 1e-20:
                raise Unread
            return value

        return trial.oracle(plain(integrated(e, trial.record.family.density, mean), at), at)

    def judge(claimed: Any, actual: Any, digits: float) -> Verdict:
        claimed = trial.oracle.c.inf if isinstance(claimed, str) else claimed
        verdict = trial.compare("", claimed, actual, 0, max(digits, trial.digits))
        return replace(verdict, reason="")

    for x in trial.cuts[1::4] or trial.cuts:
        yield Place(partial(value, trial.at(x)), judge)


class MaxentReader(Reader):
    """Each line holds at the solution, which the `places` have."""

    record: Maxent

    def __init__(self, record: Maxent, places: Callable[[], Iterable[Place]]) -> None:
        super().__init__(record)
        self._places, problem = places, record.problem
        # For each multiplier, something of its shape that is not 0.
        self._steps = {problem.first: sp.S.One}
        self._steps |= {
            c.multiplier: c.mean if is_array(c.mean) else sp.S.One for c in problem.each
        }

    def places(self) -> Iterable[Place]:
        return self._places()

    def meanings(self, step: Step) -> Meanings:
        record, problem = self.record, self.record.problem
        p, density = given("p", record.family.variable), record.family.density
        across = partial(Over, Symbol("series" if record.family.support.integer else "integral"))
        entropy = 1 - problem.first - sp.Add(*(paired(c.multiplier, c.mean) for c in problem.each))
        found = {p: density, across(p): sp.S.One, across(density): sp.S.One}
        found |= {across(each.feature * p): each.mean for each in problem.each}
        found |= {Symbol("H"): entropy, across(p * sp.log(p / problem.base)): -entropy}
        if any(line.left == Symbol("H_L") for line in step.lines):
            # Its terms are 0 at the solution, so let each constraint miss by a step.
            found[across(p)] += 1
            for c in problem.each:
                found[across(c.feature * p)] += self._steps[c.multiplier]
                found[across(c.term * p)] = paired(c.multiplier, found[across(c.feature * p)])
            found[Symbol("H_L")] = entropy + sp.Add(*starmap(paired, self._steps.items()))
        return found | {sp.log(Symbol("Z")): c.log_mass for c in claims_of(Partition, step)}

    def line(self, step: Step, line: Line) -> Verdict | None:
        p, meanings = given("p", self.record.family.variable), self.meanings(step)
        for claim in claims_of(Variation, step):
            if line.left == Slope(Symbol("H_L"), p):  # which is 0 at the solution
                meanings[p] *= 2
                meanings[line.left] = claim.slope.xreplace({claim.height: meanings[p]})
        sides = sp.Tuple(line.right, line.left).xreplace(meanings)
        if line.relation != "=":
            return None
        if (verdict := compared(self.places(), *sides)) is not None and not verdict.ok:
            return verdict
        # A multiplier that is 0 at the solution hides its term, so also compare at other ones.
        others = [sides] if line.right.has(*self._steps) else []
        for mass in claims_of(Partition, step):
            if line.left.has(*self._steps) and not line.left.is_Symbol:
                others = [sp.Tuple(line.left, mean) for mean in mass.means]
        moved = {symbol: symbol + each / 64 for symbol, each in self._steps.items()}
        moved |= {e: e for e in sides.atoms(Over)}
        found = (compared(self.places(), *pair.xreplace(moved)) for pair in others)
        return max((each for each in found if each is not None), key=bool, default=verdict)

    def results(self) -> Iterator[Result]:
        record, solved = self.record, self.record.solved
        meanings = self.meanings(Step(()))
        for symbol, e in record.equations.items():
            (value,) = (c.value for c in record.problem.each if c.multiplier == symbol)
            yield f"the equation for {symbol}", e.xreplace(meanings) + value, value
        if solved:
            yield "density", solved.density, record.family.density
            yield "entropy", solved.entropy, meanings[Symbol("H")]
        if record.named:
            named = density_of(record.named, record.family.variable, record.family.support)
            yield "distribution", named, record.family.density
