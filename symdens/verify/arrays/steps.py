"""Judge the claim of each step, on explicit arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from random import Random

import numpy as np
import sympy as sp
from sympy import Symbol

from ...algebra.arrays.nodes import Array
from ...algebra.evaluate import Undefined
from ...model.arrays import space
from ...model.domain import WORDS, Domain
from ...record.estimation import Estimation, Record
from ...record.steps import (
    Bayes,
    Claim,
    Formula,
    LogLikelihood,
    LogPosterior,
    Maximum,
    Rule,
    Score,
    Stationary,
)
from ...record.verdicts import Verdict
from ..cases import NO_MAXIMUM
from ..judging import Comparison, Judging, logarithm
from ..oracle import Data, Values
from .cases import Case, Trial, higher_elsewhere
from .oracle import ArrayOracle, tangent


class Judge(Judging):
    oracle: ArrayOracle
    cases: list[Case]

    def __init__(
        self,
        record: Record,
        oracle: ArrayOracle,
        trials: Iterable[Trial],
        cases: Iterable[Case] = (),
    ) -> None:
        super().__init__(record, oracle, (trial.exact(oracle) for trial in trials), cases)

    def __call__(self, claim: Claim) -> Verdict:
        if isinstance(claim, Maximum):
            return self._maximum()
        return self.compare(self._comparisons(claim))

    def _comparisons(self, claim: Claim) -> Iterator[Comparison]:
        for data, params in self.points:
            try:
                yield from self._identity(claim, data, params)
            except Undefined:
                continue
        for case in self.cases:
            data, best = case.data, case.estimate
            if isinstance(claim, Formula):
                yield data, best, self.or_text(claim.value, data, best), best[claim.unknown], 1
            if isinstance(claim, Stationary):
                yield data, best, self.or_text(claim.expression, data, best), 0, 1

    def _identity(self, claim: Claim, data: Data, params: Values) -> Iterator[Comparison]:
        oracle, record = self.oracle, self.record
        if isinstance(claim, Rule):
            yield self._rule(claim, data, params)
        if isinstance(claim, LogLikelihood):
            actual = oracle.plain.formula_height(data, params) / len(data)
            yield data, params, self.or_text(claim.mean, data, params), actual, 1
        if isinstance(claim, LogPosterior | Bayes):
            e, moved = logarithm(claim), elsewhere(record, oracle, params)
            actual = oracle.formula_height(data, moved) - oracle.formula_height(data, params)
            yield data, params, self.value(e, data, moved) - self.value(e, data, params), actual, 1
        if isinstance(claim, Score | Stationary):
            assert isinstance(record, Estimation)
            e, solved = (
                (claim.mean, ()) if isinstance(claim, Score) else (claim.slope, record.solutions)
            )
            params = params | {u: self.value(record.results[u], data, params) for u in solved}
            actual = oracle.gradient(data, params, claim.unknown) / len(data)
            claimed = tangent(self.value(e, data, params), claim.unknown, oracle)
            yield data, params, claimed, actual, 1

    def _rule(self, claim: Rule, data: Data, params: Values) -> Comparison:
        """Differences by each entry, with any letters of the rule's own drawn at random."""
        oracle, rng, both = self.oracle, Random(len(data)), sp.Tuple(claim.of, claim.value)
        values = oracle.resolved(both, self.record.statistics, data, params) | {oracle.x: data[0]}
        size = max(np.shape(value)[0] for value in values.values() if np.ndim(value))
        for letter in sorted(both.atoms(Array) - set(values), key=str):
            values |= {
                axis: values.get(axis, size) for axis in letter.facts.shape if axis.is_Symbol
            }
            values[letter] = oracle.number(space.drawn(_domain(letter, values), rng))
        by, step = claim.by, oracle.c.mpf(10) ** -28
        actual = 0
        for move in space.directions(_domain(by, values)).values():
            up, down = (
                oracle(claim.of, values | {by: values[by] + move * h}) for h in (step, -step)
            )
            actual = actual + move * ((up - down) / (2 * step * int(np.sum(move))))
        shown = {s: values[s] for s in sorted(both.free_symbols, key=str)}
        return [], shown, oracle(claim.value, values), actual, 1

    def _maximum(self) -> Verdict:
        """No nearby point is higher, and a direct search finds none either."""
        oracle, record = self.oracle, self.record
        assert isinstance(record, Estimation)
        for case in self.cases:
            flat, entries = oracle.flattened(case.estimate, record.unknowns)
            higher = oracle.higher_nearby(case.data, flat, entries)
            if higher := higher or higher_elsewhere(record, oracle, case):
                return self.outdone(case.data, case.estimate, oracle.whole(higher))
        return Verdict("checked") if self.cases else NO_MAXIMUM


def _domain(symbol: Symbol, values: Values) -> Domain:
    """All arrays of a symbol's explicit shape, or the positive definite ones."""
    if not isinstance(symbol, Array):
        return WORDS["real"]
    shape = tuple(sp.Integer(int(values.get(axis, axis))) for axis in symbol.facts.shape)
    return Domain(-sp.oo, sp.oo, shape=shape, definite=bool(symbol.facts.definite))


def elsewhere(record: Record, oracle: ArrayOracle, params: Values, seed: int = 11) -> Values:
    """The same constants, with other values of the unknowns."""
    sizes = {size: float(params[size]) for size in record.family.sizes.values()}
    other = next(space.members(record.family, sizes, seed))
    return params | oracle.exact({u: other[u] for u in record.unknowns})
