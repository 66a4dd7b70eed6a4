"""Judge a formula that a user claims for a result of a Parzen derivation."""

from __future__ import annotations

from types import ModuleType

from sympy import Expr

from ...algebra.proof import is_zero
from ...model.formula import adopt
from ...record.steps import N
from ...record.verdicts import Verdict
from ...record.windows import BEND, BENDS, DIMENSION, HEIGHT, MEAN, WIDTH, Smoothing
from ..claims import REDUCED, no_result
from .truth import TERMS, Truth


def read(record: Smoothing, name: str, claim: object) -> Expr:
    symbols = (N, WIDTH, DIMENSION, HEIGHT, BEND, BENDS, *record.constants)
    return adopt(claim, {s.name: s for s in symbols if s.name != name})


def check(record: Smoothing, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the result's definition, at constants from quadrature."""
    results = {**{s.name: s for s, e in record.constants.items() if e.is_finite}, **record.results}
    if name not in results:
        raise no_result(name, results)
    e = read(record, name, claim)
    if not (verdict := Truth(record, module).judged(name, e, 0)).ok:
        return verdict
    if record.order == 2 and MEAN not in record.exact and "bias" in TERMS[name]:
        return Verdict("checked", "It holds if the kernel's mean is 0, as it is to 30 digits.")
    difference = (e - results[name]).xreplace({DIMENSION: record.dimension})
    if is_zero(difference) or is_zero(difference.xreplace(record.exact)):
        return REDUCED
    return Verdict("checked", "It agrees to 30 digits with quadrature.")
