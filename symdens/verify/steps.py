"""Judge the claim of each step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined
from ..algebra.proof import is_zero
from ..record.estimation import Estimation, Record
from ..record.inference import Inference
from ..record.steps import (
    Bayes,
    Claim,
    Formula,
    Limit,
    LogLikelihood,
    LogPosterior,
    Maximum,
    N,
    Score,
    Stationary,
)
from ..record.verdicts import Verdict
from .cases import NO_MAXIMUM, Case, Trial
from .exact import Prover
from .judging import Comparison, Judging, logarithm
from .oracle import Data, Oracle, Values
from .rival import higher_elsewhere


class Judge(Judging):
    cases: list[Case]

    def __init__(
        self,
        record: Record,
        oracle: Oracle,
        trials: Iterable[Trial],
        cases: Iterable[Case] = (),
    ) -> None:
        points = (([oracle.c.convert(x) for x in t.data], oracle.exact(t.member)) for t in trials)
        super().__init__(record, oracle, points, cases)

    @property
    def _estimation(self) -> Estimation:
        assert isinstance(self.record, Estimation)
        return self.record

    def numerically(self, claim: Claim) -> Verdict:
        """`checked`, `refuted`, or `undecided` if there was nothing to compare."""
        if isinstance(claim, Maximum):
            return self._maximum(claim.unique)
        verdict = self.compare(self._comparisons(claim))
        direct = isinstance(claim, Formula) and claim.unknown in self._estimation.direct
        return self._maximum(None) if direct and verdict.ok else verdict

    def __call__(self, claim: Claim) -> Verdict:
        verdict = self.numerically(claim)
        return Verdict("proved") if verdict.ok and self._proves(claim) else verdict

    def _comparisons(self, claim: Claim) -> Iterator[Comparison]:
        oracle = self.oracle
        if isinstance(claim, LogLikelihood):
            yield from self._identity(claim.mean, oracle.plain.formula_height, {})
        if isinstance(claim, LogPosterior | Bayes):
            yield from self._proportional(logarithm(claim))
        if isinstance(claim, Limit):
            far = claim.formula.xreplace(
                {claim.symbol: sp.Integer(10) ** (70 if claim.end else -70)}
            )
            for data, params in self.points:
                with suppress(Undefined):
                    claimed, actual = (self.value(e, data, params) for e in (claim.value, far))
                    yield data, params, claimed, actual, 1
        if isinstance(claim, Score | Stationary):
            record = self._estimation
            expression, which = (
                (claim.mean, record.direct)
                if isinstance(claim, Score)
                else (claim.slope, record.solutions)
            )
            solved = {unknown: record.results[unknown] for unknown in which}
            for unknown, e in record.following.items():
                solved[unknown] = e.xreplace(solved)
            slope = oracle.along(record).slope
            yield from self._identity(expression, lambda d, p: slope(d, p, claim.unknown), solved)
        for case in self.cases:
            data, estimate = case.data, case.estimate
            if isinstance(claim, Formula):
                claimed, actual = self.or_text(claim.value, data, estimate), estimate[claim.unknown]
                yield data, estimate, claimed, actual, oracle.size(actual)
            zero = None
            if isinstance(claim, Stationary) and claim.unknown in case.smooth:
                zero = claim.expression
            if isinstance(claim, Formula) and {*case.smooth} >= {*self._estimation.solutions} - {
                *self._estimation.direct
            }:
                zero = claim.solves
            if zero is not None:
                terms = [self.value(term, data, estimate) for term in sp.Add.make_args(zero)]
                yield data, estimate, sum(terms), oracle.c.zero, max(1, *map(abs, terms))

    def _identity(
        self, e: Expr, truth: Callable[[Data, Values], Any], solved: Mapping[Symbol, Expr]
    ) -> Iterator[Comparison]:
        """Compare at arbitrary parameters, except that the `solved` ones follow their formulas."""
        oracle = self.oracle
        for data, params in self.points:
            try:
                params = params | {u: self.value(e, data, params) for u, e in solved.items()}
                # A formula such as 1 + erf(z) has no digits left where the density is minute.
                if (
                    oracle.height(data, params) == -oracle.c.inf
                    or min(oracle.logpdf(x, params) for x in data) < -60
                ):
                    continue
                actual = truth(data, params) / len(data)
            except Undefined:
                continue
            yield data, params, self.or_text(e, data, params), actual, 1

    def _proportional(self, e: Expr) -> Iterator[Comparison]:
        """Compare how much e and the height change as the unknowns move."""
        oracle, record = self.oracle, self.record
        needs = record.needs if isinstance(record, Inference) else ()
        for (data, params), side in product(self.points, (1, -1, 0)):
            moved = params | {
                u: params[u] + side * (1 if u.is_integer else oracle.size(params[u]) / (64 + i))
                for i, u in enumerate(record.unknowns)
            }
            if not side:  # and as they move far, to where another trial has them
                other = self.points[self.points.index((data, params)) - 1][1]
                moved = params | {u: other[u] for u in record.unknowns}
            with suppress(Undefined):
                here, there = (oracle.height(data, point) for point in (params, moved))
                if min(here, there) > -60 * (len(data) + 1) and all(
                    self.value(need, data, params) > 0 for need in needs
                ):
                    change = self.value(e, data, moved) - self.value(e, data, params)
                    yield data, params, change, there - here, 1

    def _maximum(self, unique: bool | None) -> Verdict:
        """No nearby point is higher; unless `unique` is None, a direct search finds none either."""
        oracle, record = self.oracle, self._estimation
        for case in self.cases:
            higher = oracle.higher_nearby(case.data, case.estimate, record.unknowns)
            if higher is None and unique is not None:
                higher = higher_elsewhere(record, oracle, case, unique)
            if higher is not None:
                return self.outdone(case.data, case.estimate, higher)
        return Verdict("checked") if self.cases else NO_MAXIMUM

    def _proves(self, claim: Claim) -> bool:
        record, density = self.record, self.record.family.density
        prover = Prover(record.family, record.statistics)
        if isinstance(claim, LogLikelihood):
            return prover.is_mean_of(claim.mean, sp.log(density))
        prior = record.prior.density if record.prior else sp.S.One

        def slope(e: Expr, by: Symbol) -> Expr:
            return sp.expand_mul(sp.diff(e, by) / e, deep=False)

        if isinstance(claim, Score):
            direct = {u: self._estimation.solutions[u] for u in self._estimation.direct}
            along = (e.xreplace(self._estimation.following) for e in (density, prior))
            of_data, of_prior = (slope(e, claim.unknown) for e in along)
            return prover.is_mean_of(claim.mean, (of_data + of_prior / N).xreplace(direct))
        if isinstance(claim, LogPosterior | Bayes):
            (mean,) = (
                c.mean for s in record.steps for c in s.claims if isinstance(c, LogLikelihood)
            )
            e = logarithm(claim).xreplace(
                dict(record.updates) if isinstance(record, Inference) else {}
            )
            gap = sp.expand_mul(e - N * mean)
            tied = [each.symbol for each in record.statistics if each.term.has(*record.unknowns)]
            return (  # a slope of 0 shows a constant only where there is no jump
                not (gap + prior).has(sp.Piecewise, sp.sign, sp.floor)
                and not any(unknown.is_integer for unknown in record.unknowns)
                and self._proves(LogLikelihood(mean))
                and gap.free_symbols.isdisjoint(tied)
                and all(is_zero(sp.diff(gap, u) - slope(prior, u)) for u in record.unknowns)
            )
        if isinstance(claim, Formula) and claim.solves is not None:
            return is_zero(claim.solves.xreplace({claim.unknown: claim.value}))
        return False
