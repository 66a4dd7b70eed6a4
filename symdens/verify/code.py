"""Hold a generated module against the oracle's values, and against data sampled from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc, chdtri

from ..model.space import Member, domains, kinks
from ..record.estimation import Estimation
from ..record.verdicts import Counterexample, Reference, Verdict
from ..runtime import NoSolutionError
from .cases import NO_MAXIMUM, Case, floats
from .oracle import Oracle

FALSE_ALARM = 1e-7  # for each test on random data
FUNCTIONS = ("logpdf", "loglik", "score", "fit")
DRAWS = 50_000
REPLICATES, SIZE = 60, 2000
LEAST_COVERAGE = 0.85  # of a 95% Wald interval, which is exact only in the limit


def reference(
    record: Estimation, oracle: Oracle, case: Case, cdf: Iterable[tuple[float, Any]]
) -> Reference:
    """What the generated code has to reproduce for one case."""
    data, member = case.data, oracle.exact(case.trial.member)
    stderr = {}
    on_kink = set(record.unknowns) - set(case.smooth) and kinks(record.family.density)
    if case.smooth and not on_kink:
        cov = -(oracle.hessian(data, case.estimate, case.smooth) ** -1)
        stderr = {u: oracle.c.sqrt(abs(cov[i, i])) for i, u in enumerate(case.smooth)}
    return Reference(
        data=tuple(map(float, data)),
        params=floats(member),
        cdf=tuple((cut, min(float(mass), 1.0)) for cut, mass in cdf),
        logpdf=tuple(float(oracle.logpdf(x, member)) for x in data),
        score=floats({u: oracle.slope(data, member, u) for u in record.unknowns}),
        estimate=floats({u: case.estimate[u] for u in record.unknowns}),
        stderr=floats(stderr),
        loglik=float(oracle.loglik(data, case.estimate)),
    )


def _pairs(module: ModuleType, expected: Reference) -> Iterator[tuple[str, str, Any, Any, float]]:
    """The check, the quantity, its value, the right value, and the absolute tolerance."""
    data, params, n = expected.data, expected.params, len(expected.data)
    for got, want in zip(module.logpdf(data, **params), expected.logpdf, strict=True):
        yield "logpdf", "ln p", got, want, 1e-11 * max(abs(want), 1)
    total = sum(expected.logpdf)
    yield (
        "loglik",
        "the log-likelihood",
        module.loglik(data, **params),
        total,
        1e-11 * max(abs(total), n),
    )
    for name, got in module.score(data, **params).items():
        yield "score", name, got, expected.score[name], 1e-10 * max(abs(expected.score[name]), n)
    fit = module.fit(data, **{k: v for k, v in params.items() if k not in expected.estimate})
    for name, want in expected.estimate.items():
        yield (
            "fit",
            name,
            fit.params[name],
            want,
            1e-10 * max(abs(want), expected.stderr.get(name, 1e-4)),
        )
    for name, want in expected.stderr.items():
        yield "fit", f"the standard error of {name}", fit.stderr[name], want, 1e-7 * want
    yield (
        "fit",
        "the log-likelihood",
        fit.loglik,
        expected.loglik,
        1e-10 * max(abs(expected.loglik), n),
    )


def against_values(module: ModuleType, references: Sequence[Reference]) -> dict[str, Verdict]:
    """A verdict on each of logpdf, loglik, score and fit."""
    start = Verdict("checked") if references else NO_MAXIMUM
    verdicts = dict.fromkeys(FUNCTIONS, start)
    for expected in references:
        for check, what, got, want, tolerance in _pairs(module, expected):
            if not abs(got - want) <= tolerance and verdicts[check].ok:
                given = {name: repr(value) for name, value in expected.params.items()}
                found = Counterexample(
                    tuple(map(repr, expected.data)), given, repr(float(got)), repr(want)
                )
                verdicts[check] = Verdict("refuted", f"That is {what}.", found)
    return verdicts


def sampler(module: ModuleType, expected: Reference, seed: int) -> Verdict:
    """The share of draws up to each cut must be binomial about the oracle's mass there."""
    draws = module.rvs(DRAWS, seed, **expected.params)
    for cut, p in expected.cdf:
        count = int((draws <= cut).sum())
        if not min(bdtr(count, DRAWS, p), bdtrc(count - 1, DRAWS, p)) > FALSE_ALARM / (
            2 * len(expected.cdf)
        ):
            given = {name: repr(value) for name, value in expected.params.items()}
            found = Counterexample((), given, f"{count / DRAWS:.4f}", f"{p:.4f}")
            return Verdict("refuted", f"That is the share of {DRAWS} draws up to {cut:.6g}.", found)
    return Verdict("checked")


def recovery(record: Estimation, module: ModuleType, member: Member, seed: int) -> Verdict:
    """Fits to large samples beat the truth by no more than chance, and their intervals cover it."""
    truth, known = floats(member), floats({symbol: member[symbol] for symbol in record.known})
    # Twice the gain is χ² with a degree of freedom per unknown, and two for an end of the support.
    most = chdtri(2 * len(record.unknowns), FALSE_ALARM / REPLICATES) / 2
    hits: dict[str, list[bool]] = {}
    conditional = any(domains(record.family)[u].integer for u in record.unknowns)
    given, failures = {name: repr(value) for name, value in truth.items()}, 0
    for data in module.rvs((REPLICATES // (3 if record.equations else 1), SIZE), seed + 1, **truth):
        try:
            fit = module.fit(data, **known)
        except NoSolutionError:
            if (failures := failures + 1) > 2:
                break
            continue
        gain = fit.loglik - module.loglik(data, **truth)
        if not (gain >= -1e-8 or fit.status == "local") or gain > most:
            found = Counterexample((), given, f"{gain:.4g}", f"between 0 and {most:.3g}")
            return Verdict("refuted", f"That is the gain in log-likelihood on {SIZE} draws.", found)
        for name, error in fit.stderr.items():
            covered = abs(fit.params[name] - truth[name]) <= 1.96 * error
            hits.setdefault(name, []).extend(
                [covered] if np.isfinite(error) and not conditional else []
            )
    if not hits:
        return Verdict("undecided", f"Samples of {SIZE} draws had no maximum.")
    for name, covered in hits.items():
        if covered and bdtr(sum(covered), len(covered), LEAST_COVERAGE) < FALSE_ALARM / len(hits):
            found = Counterexample((), given, f"{sum(covered)} of {len(covered)}", "about 95%")
            return Verdict("refuted", f"That is how many intervals for {name} held it.", found)
    return Verdict("checked")
