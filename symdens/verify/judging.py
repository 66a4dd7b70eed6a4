"""What the judges of steps have in common, for numbers and for arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy import Expr

from ..record.estimation import Record
from ..record.inference import Inference
from ..record.steps import Bayes, LogPosterior, N
from ..record.verdicts import Verdict
from .oracle import Data, Oracle, Values, or_text

# The data, the parameters, the claimed value, the true value, and the size that they are held to.
Comparison = tuple[Data, Values, Any, Any, Any]


class Judging:
    """Holds claims against the oracle: identities at `points`, and estimates at `cases`."""

    def __init__(
        self,
        record: Record,
        oracle: Oracle,
        points: Iterable[tuple[Data, Values]],
        cases: Iterable[Any] = (),
    ) -> None:
        self.record, self.oracle = record, oracle
        self.points, self.cases = list(points), list(cases)

    def value(self, e: Expr, data: Data, params: Values) -> Any:
        record = self.record
        updates = record.updates if isinstance(record, Inference) else {}
        named = {s: self.value(updates[s], data, params) for s in e.free_symbols & set(updates)}
        return self.oracle.with_statistics(e, record.statistics, data, params | named)

    def or_text(self, e: Expr, data: Data, params: Values) -> Any:
        return or_text(self.value, e, data, params)

    def compare(self, comparisons: Iterable[Comparison]) -> Verdict:
        """`checked`, `refuted`, or `undecided` if there was nothing to compare."""
        verdict = Verdict("undecided", "No test sample could be evaluated.")
        for data, params, claimed, actual, size in comparisons:
            if not self.oracle.agree(claimed, actual, size):
                return self.oracle.refuted(data, params, claimed, actual)
            verdict = Verdict("checked")
        return verdict

    def outdone(self, data: Data, estimate: Values, higher: Values) -> Verdict:
        own, other = (self.oracle.height(data, point) for point in (estimate, higher))
        reason = "Those are heights, in logarithms: the estimate's, and a higher one."
        return self.oracle.refuted(data, higher, own, other, reason)


def logarithm(claim: LogPosterior | Bayes) -> Expr:
    """What is claimed to be ln(prior × likelihood), but for a constant."""
    return sp.log(claim.density) if isinstance(claim, Bayes) else N * claim.mean
