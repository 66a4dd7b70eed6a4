"""Judge the claim of each step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.evaluate import Undefined
from ..algebra.proof import is_zero
from ..record.estimation import Estimation
from ..record.steps import Claim, Formula, LogLikelihood, Maximum, Score, Stationary
from ..record.verdicts import Verdict
from .cases import NO_MAXIMUM, Case, Trial, counterexample
from .exact import Prover
from .oracle import Data, Oracle, Values
from .rival import higher_elsewhere

# The data, the parameters, the claimed value, the true value, and the size that they are held to.
Comparison = tuple[Data, Values, Any, Any, Any]


class Judge:
    """Holds claims against the oracle: identities at `trials`, and estimates at `cases`."""

    def __init__(
        self,
        record: Estimation,
        oracle: Oracle,
        trials: Iterable[Trial],
        cases: Iterable[Case] = (),
    ) -> None:
        self.record, self.oracle, self.cases = record, oracle, list(cases)
        self.points = [
            ([oracle.c.convert(x) for x in t.data], oracle.exact(t.member)) for t in trials
        ]

    def value(self, e: Expr, data: Data, params: Values) -> Any:
        return self.oracle.with_statistics(e, self.record.statistics, data, params)

    def numerically(self, claim: Claim) -> Verdict:
        """`checked`, `refuted`, or `undecided` if there was nothing to compare."""
        if isinstance(claim, Maximum):
            return self._maximum(claim.unique)
        compared = False
        for data, params, claimed, actual, size in self._comparisons(claim):
            compared = True
            if isinstance(claimed, str) or not self.oracle.agree(claimed, actual, size):
                return Verdict(
                    "refuted", "", counterexample(self.oracle, data, params, claimed, actual)
                )
        if isinstance(claim, Formula) and claim.unknown in self.record.direct and compared:
            return self._maximum(None)
        return (
            Verdict("checked")
            if compared
            else Verdict("undecided", "No test sample could be evaluated.")
        )

    def __call__(self, claim: Claim) -> Verdict:
        verdict = self.numerically(claim)
        return Verdict("proved") if verdict.ok and self._proves(claim) else verdict

    def _comparisons(self, claim: Claim) -> Iterator[Comparison]:
        oracle, record = self.oracle, self.record
        if isinstance(claim, LogLikelihood):
            yield from self._identity(claim.mean, oracle.formula_loglik, ())
        if isinstance(claim, Score | Stationary):
            expression, solved = (
                (claim.mean, record.direct)
                if isinstance(claim, Score)
                else (claim.slope, record.solutions)
            )
            yield from self._identity(
                expression, lambda d, p: oracle.slope(d, p, claim.unknown), solved
            )
        for case in self.cases:
            data, estimate = case.data, case.estimate
            if isinstance(claim, Formula):
                size = oracle.size(estimate[claim.unknown])
                yield (
                    data,
                    estimate,
                    self._or_text(claim.value, data, estimate),
                    estimate[claim.unknown],
                    size,
                )
            if isinstance(claim, Stationary) and claim.unknown in case.smooth:
                terms = [
                    self.value(term, data, estimate) for term in sp.Add.make_args(claim.expression)
                ]
                yield data, estimate, sum(terms), oracle.c.zero, max(1, *map(abs, terms))

    def _or_text(self, e: Expr, data: Data, params: Values) -> Any:
        try:
            return self.value(e, data, params)
        except Undefined:
            return "no real number"

    def _identity(
        self, e: Expr, truth: Callable[[Data, Values], Any], solved: Iterable[Symbol]
    ) -> Iterator[Comparison]:
        """Compare at arbitrary parameters, except that the `solved` ones follow their formulas."""
        oracle, results = self.oracle, self.record.results
        samples = [(case.data, oracle.exact(case.trial.member)) for case in self.cases[:1]]
        for data, params in self.points + samples:
            try:
                params = params | {u: self.value(results[u], data, params) for u in solved}
                # A formula such as 1 + erf(z) has no digits left where the density is minute.
                if (
                    oracle.loglik(data, params) == -oracle.c.inf
                    or min(oracle.logpdf(x, params) for x in data) < -60
                ):
                    continue
                actual = truth(data, params) / len(data)
            except Undefined:
                continue
            yield data, params, self._or_text(e, data, params), actual, 1

    def _maximum(self, unique: bool | None) -> Verdict:
        """No nearby point is higher; unless `unique` is None, a direct search finds none either."""
        oracle, record = self.oracle, self.record
        for case in self.cases:
            higher = oracle.higher_nearby(case.data, case.estimate, record.unknowns)
            if higher is None and unique is not None:
                higher = higher_elsewhere(record, oracle, case, unique)
            if higher is not None:
                heights = (oracle.loglik(case.data, point) for point in (case.estimate, higher))
                found = counterexample(oracle, case.data, higher, *heights)
                return Verdict(
                    "refuted", "Those are log-likelihoods: the estimate's, and a higher one.", found
                )
        return Verdict("checked") if self.cases else NO_MAXIMUM

    def _proves(self, claim: Claim) -> bool:
        record, density = self.record, self.record.family.density
        prover = Prover(record.family, record.statistics)
        if isinstance(claim, LogLikelihood):
            return prover.is_mean_of(claim.mean, sp.log(density))
        if isinstance(claim, Score):
            slope = sp.expand_mul(sp.diff(density, claim.unknown) / density, deep=False)
            return prover.is_mean_of(
                claim.mean, slope.xreplace({u: record.results[u] for u in record.direct})
            )
        if isinstance(claim, Formula) and claim.solves is not None:
            return is_zero(claim.solves.xreplace({claim.unknown: claim.value}))
        return False
