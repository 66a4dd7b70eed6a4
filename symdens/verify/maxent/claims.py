"""Judge a formula that a user claims for a result of a maximum-entropy derivation."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from types import ModuleType

from sympy import Expr

from ...algebra.evaluate import Undefined
from ...algebra.proof import is_zero
from ...model.formula import adopt
from ...record.entropy import Maxent
from ...record.verdicts import Verdict, weakest
from ...runtime import ModelError
from ..claims import REDUCED, no_result
from ..oracle import NOT_REAL
from .trials import NO_TRIAL, Trial, trials


def read(record: Maxent, name: str, claim: object) -> tuple[Expr, Expr | None]:
    """A claim, and the derived formula for that result if there is one."""
    solved, family = record.solved, record.family
    results = {"density": solved and solved.density, "entropy": solved and solved.entropy}
    results |= {symbol.name: solved and solved.multipliers[symbol] for symbol in record.unknowns}
    if name not in results:
        raise no_result(name, results)
    e = adopt(
        claim,
        {**family.names, **({family.variable.name: family.variable} if name == "density" else {})},
    )
    if str(e) == name:
        raise ModelError(f"The claim is {e} itself. Give a formula for it.")
    return e, results[name] if solved else None


def check(record: Maxent, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the density whose constraints quadrature has checked."""
    e, derived = read(record, name, claim)
    verdicts: list[Verdict] = []
    wide = trials(record, module, 1, wide=True) if record.solved and record.known else iter(())
    for i, trial in enumerate([*islice(trials(record, module, 0), 3), *islice(wide, 20)]):
        if i < 3 and not (sound := weakest(trial.constraints())).ok:
            return Verdict("undecided", f"The derived density itself is {sound}")
        trial.digits = max(trial.digits, 1e-7 * (derived is None))
        try:
            verdicts += _judged(trial, name, e, derived if i >= 3 else None)
        except Undefined:
            return trial.oracle.refuted((), trial.constants, NOT_REAL, "one")
        if not (verdict := weakest(verdicts)).ok:
            return verdict
    if not verdicts:
        return NO_TRIAL
    if derived is None or record.solved is None:
        return Verdict("undecided", "It agrees to 7 digits, and there is no formula to give more.")
    values = record.problem.values
    if is_zero((e.xreplace(dict(record.solved.multipliers)) - derived).xreplace(values)):
        return REDUCED
    return Verdict("checked", "It agrees to 30 digits with quadrature.")


def _judged(trial: Trial, name: str, e: Expr, derived: Expr | None) -> Iterable[Verdict]:
    """With a `derived` formula, that stands in for quadrature."""
    if name == "density":
        return trial.density(e)
    claimed = trial.oracle(e, trial.point)
    if name == "entropy":
        actual = trial.entropy() if derived is None else (trial.oracle(derived, trial.point), 0)
        return [trial.compare("the entropy", claimed, *actual)]
    size = 1.0  # the change in the multiplier that would change the density by its own size
    for each in trial.record.problem.each:
        if each.multiplier.name == name:
            values = [trial.oracle(each.feature, trial.at(x)) for x in trial.cuts]
            size = 1 / ((max(values) - min(values)) or 1)
    return [trial.compare(name, claimed, trial.point[trial.record.family.symbols[name]], size=size)]
