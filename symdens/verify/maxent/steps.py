"""Judge the claim of each step of a maximum-entropy derivation."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from ...algebra.proof import is_zero
from ...record.steps import Meets, Partition, Variation
from ...record.verdicts import Verdict
from ..oracle import AGREEMENT
from .trials import Trial


def variation(claim: Variation) -> Verdict:
    """SymPy's own derivative of the integrand is the slope, and the form makes that 0."""
    slope = sp.diff(claim.integrand, claim.height)
    root = sp.expand_log(claim.slope.xreplace({claim.height: claim.form}), force=True)
    if is_zero(slope - claim.slope) and is_zero(root):
        return Verdict("proved")
    return Verdict("undecided", "The variation does not reduce to zero.")


def partition(trial: Trial, claim: Partition) -> Iterator[Verdict]:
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
