"""Judge the claim of each step of a maximum-entropy derivation."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from ...algebra.evaluate import Undefined
from ...algebra.proof import is_zero
from ...record.steps import Meets, Partition, Variation
from ...record.verdicts import Verdict
from ..oracle import AGREEMENT, Values
from .trials import Trial


def variation(claim: Variation) -> Verdict:
    """SymPy's own derivative of the integrand is the slope, and the form makes that 0."""
    slope = sp.diff(claim.integrand, claim.height)
    root = sp.expand_log(claim.slope.xreplace({claim.height: claim.form}), force=True)
    if is_zero(slope - claim.slope) and is_zero(root):
        return Verdict("proved")
    return Verdict("undecided", "The variation does not reduce to zero.")


def partition(trial: Trial, claim: Partition) -> Iterator[Verdict]:
    """At the solution; and beside it, where a multiplier that is 0 there would hide its terms."""
    yield from _partition(trial, claim)
    oracle, moves = trial.oracle, Values()
    for each in trial.record.problem.each:
        values = [oracle(each.feature, trial.at(x)) for x in trial.cuts]
        if claim.log_mass.has(u := each.multiplier) and (span := max(values) - min(values)):
            moves |= {u: 1 / (4 * span)} if abs(trial.point[u]) * span < 1e-6 else {}
    with suppress(Undefined):  # the mass may be infinite there
        beside = _partition(trial.moved(moves), claim) if moves else ()
        yield from (verdict for verdict in beside if verdict.status == "refuted")


def _partition(trial: Trial, claim: Partition) -> Iterator[Verdict]:
    oracle, problem = trial.oracle, trial.record.problem
    mass, error = trial.mean(sp.S.One)
    actual = oracle.c.log(mass) + 1 - trial.point[problem.first]
    yield trial.compare("ln Z", oracle(claim.log_mass, trial.point), actual, error, AGREEMENT)
    for each, formula in zip(problem.each, claim.means, strict=True):
        mean, more = trial.mean(each.feature)
        claimed, what = oracle(formula, trial.point), f"the mean of {each.feature}"
        yield trial.compare(what, claimed, mean / mass, error + more, AGREEMENT)


def meets(trial: Trial, claim: Meets) -> Iterator[Verdict]:
    yield from trial.constraints()
    if claim.density is not None:
        yield from trial.density(claim.density)
    if claim.entropy is not None:
        yield trial.compare(
            "the entropy", trial.oracle(claim.entropy, trial.point), *trial.entropy()
        )
