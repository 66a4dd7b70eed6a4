"""Hold an estimator's theory against the estimates from many simulated samples."""

from __future__ import annotations

from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import chdtri
from sympy import Expr, Symbol

from ..algebra.calculus import Partial
from ..algebra.evaluate import in_numpy
from ..algebra.stable import stabilised
from ..model.space import Member, domains, members, signs_of
from ..record.steps import N
from ..record.theory import Theory
from ..record.verdicts import Counterexample, Verdict
from ..runtime import SymdensError
from .cases import floats
from .oracle import Oracle
from .simulation import FALSE_ALARM

SMALL_SAMPLES = 200_000
FITS, LARGEST = 200, 100_000
ERRORS = 6.5  # standard errors; more than a Gaussian mean would need, as these terms are skewed
_REDUCE = {"mean": np.mean, "var": np.var, "median": np.median, "min": np.min, "max": np.max}


def _refuted(member: Member, n: int, claimed: float, actual: str, what: str) -> Verdict:
    given = {name: f"{value:g}" for name, value in floats(member).items()} | {"N": str(n)}
    return Verdict(
        "refuted", f"That is {what}.", Counterexample((), given, f"{claimed:.5g}", actual)
    )


def exact_bias(
    record: Theory, unknown: Symbol, e: Expr, estimator: ModuleType, seed: int
) -> Verdict:
    """The estimate's mean over small samples of two sizes, large enough for four moments."""
    oracle, member = Oracle(record.family), next(members(record.family, seed))
    margin = 5 if record.needs else 1
    sizes = [n for n in (2, 5, 11, 24, 50) if _exists(record, oracle, member, n // margin)][:2]
    if not sizes:
        return Verdict("undecided", "The estimate has too few moments for a simulation.")
    for n in sizes:
        draws = estimator.rvs((SMALL_SAMPLES, n), seed, **floats(member)).astype(float)
        estimates = _estimates(record, unknown, member, draws)
        known = floats({symbol: member[symbol] for symbol in record.known})
        fitted = estimator.fit(draws[:50], axis=1, **known).params[unknown.name]
        # Samples of integers may have no maximum but on an edge that the domain leaves out.
        compared = ~(np.isnan(fitted) & record.family.support.integer)
        if not np.allclose(fitted[compared], estimates[:50][compared], rtol=1e-6):
            return Verdict(
                "refuted", f"On samples of {n}, the formula for {unknown} is not the fit."
            )
        errors, claimed = (
            estimates - float(member[unknown]),
            oracle(e, oracle.exact(member | {N: n})),
        )
        spread = errors.std() / len(errors) ** 0.5
        if not abs(errors.mean() - claimed) <= ERRORS * spread:
            actual, what = (
                f"{errors.mean():.5g} ± {spread:.1g}",
                f"the bias over {len(errors)} samples",
            )
            return _refuted(member, n, float(claimed), actual, what)
    return Verdict("checked")


def _estimates(record: Theory, unknown: Symbol, member: Member, draws: Any) -> Any:
    """By the derived formula, for each row."""
    formula, signs = record.estimation.results[unknown], signs_of(record.family)
    point: dict[Symbol, Any] = {s: np.float64(v) for s, v in (member | {N: draws.shape[1]}).items()}
    for each in (each for each in record.estimation.statistics if formula.has(each.symbol)):
        terms = in_numpy(stabilised(each.term, signs))(point | {record.family.variable: draws})
        point[each.symbol] = _REDUCE[each.kind](terms, axis=1)  # type: ignore[operator]
    return in_numpy(stabilised(formula, signs))(point)


def _exists(record: Theory, oracle: Oracle, member: Member, n: int) -> bool:
    return n > 0 and all(oracle(need, oracle.exact(member | {N: n})) > 0 for need in record.needs)


def asymptotics(record: Theory, module: ModuleType, estimator: ModuleType, seed: int) -> Verdict:
    """The variance and the bias of fits. A sample size is a guess, so a failure is tried again."""
    verdict = Verdict("undecided", f"No member is near its limit at {LARGEST} observations.")
    sized = [
        (_size(record, module, m), i, m)
        for i, m in enumerate(islice(members(record.family, seed), 6))
    ]
    for n, _, member in sorted(sized)[:1]:
        for size in (n, 10 * n):
            if size <= 10 * LARGEST and n <= LARGEST and not verdict.ok:
                verdict = _fits(record, module, estimator, member, int(size), seed)
    return verdict


def _size(record: Theory, module: ModuleType, member: Member) -> float:
    """An N at which the spread is small beside the room in the domain, and the bias beside it."""
    truth, sizes = floats(member), [1000.0]
    try:
        variances = module.covariance(1, **truth).diagonal()
        bias = {} if "bias" in record.absent else module.bias(1, **truth)
    except SymdensError:
        return np.inf
    for unknown, variance in zip(record.unknowns, variances, strict=True):
        domain = domains(record.family)[unknown].subs(member)
        room = float(min(member[unknown] - domain.lo, domain.hi - member[unknown]))
        sizes += [150 * variance / room**2, 300 * bias.get(unknown.name, 0) ** 2 / variance]
    return max(sizes)


def _fits(
    record: Theory, module: ModuleType, estimator: ModuleType, member: Member, n: int, seed: int
) -> Verdict:
    truth, names = floats(member), [unknown.name for unknown in record.unknowns]
    known = {symbol.name: truth[symbol.name] for symbol in record.known}
    covariance, law = module.covariance(n, **truth), estimator.distribution(**truth)
    costly = any(e.has(Partial) for e in record.estimation.equations.values())  # mpmath's own work
    count = FITS // (8 if costly else 1)
    rng, errors, rests = np.random.default_rng([seed, n]), [], []
    for _ in range(count):
        fit, score = estimator.fit(data := law.rvs(n, rng), **known), estimator.score(data, **truth)
        errors.append(np.array([fit.params[name] - truth[name] for name in names]))
        # The linear part of the error has mean 0, and without it the bias stands out.
        rests.append(errors[-1] - covariance @ [score[name] for name in names])
    low, high = chdtri(count, [1 - FALSE_ALARM / 10, FALSE_ALARM / 10]) / count
    bias = {} if "bias" in record.absent else module.bias(n, **truth)
    for i, name in enumerate(names):
        square, rest = np.mean(np.square(errors)[:, i]), np.array(rests)[:, i]
        if not low < square / covariance[i, i] < high:
            what = f"the variance of {name} over {count} fits"
            return _refuted(member, n, covariance[i, i], f"{square:.3g}", what)
        spread = rest.std() / count**0.5 + 1e-10 * square**0.5
        if bias and not abs(rest.mean() - bias[name]) <= ERRORS * spread:
            actual = f"{rest.mean():.3g} ± {spread:.1g}"
            return _refuted(member, n, bias[name], actual, f"the bias of {name} over {count} fits")
    return Verdict("checked")
