"""Hold a generated module against data sampled from it."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc, chdtri

from ..algebra.evaluate import Undefined
from ..model.space import Member, domains
from ..record.estimation import Estimation
from ..record.verdicts import Counterexample, Reference, Verdict
from ..runtime import NoSolutionError
from .cases import floats, is_outdone
from .oracle import Oracle

FALSE_ALARM = 1e-7  # for each test on random data
DRAWS = 50_000
REPLICATES, SIZE = 60, 2000
LEAST_COVERAGE = 0.85  # of a 95% Wald interval, which is exact only in the limit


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
    """`recovers`, on draws from the module's own sampler."""
    truth, known = floats(member), floats({symbol: member[symbol] for symbol in record.known})
    oracle = Oracle(record.family, record.prior)

    def log_prior(values: dict[str, float]) -> float:
        point = oracle.exact({s: values[name] for name, s in record.family.symbols.items()})
        try:
            return float(oracle.formula_height([], point))
        except Undefined:
            return np.inf  # 0⁰ on an edge, which proves nothing

    samples = module.rvs((REPLICATES // (3 if record.equations else 1), SIZE), seed + 1, **truth)
    # An unknown has one degree of freedom, and an end of the support two.
    return recovers(record, module, truth, known, samples, log_prior, 2 * len(record.unknowns))


def recovers(
    record: Estimation,
    module: ModuleType,
    truth: dict[str, Any],
    known: dict[str, Any],
    samples: Any,
    log_prior: Callable[[dict[str, Any]], float],
    freedom: int,
) -> Verdict:
    """Fits to large samples beat the truth by no more than χ² allows, and intervals cover it."""
    most, size = chdtri(freedom, FALSE_ALARM / REPLICATES) / 2, samples.shape[1]
    hits: dict[str, list[bool]] = {}
    # Errors that hold an integer fixed, or that a prior pulls on, promise no coverage.
    conditional = record.prior or any(domains(record.family)[u].integer for u in record.unknowns)
    given, failures = {name: repr(value) for name, value in truth.items()}, 0
    for data in samples:
        try:
            fit = module.fit(data, **known)
        except NoSolutionError:
            if (failures := failures + 1) > 2:
                break
            continue
        gain = fit.loglik - module.loglik(data, **truth)
        lead = gain + (log_prior(fit.params | known) - log_prior(truth) if record.prior else 0)
        if not (lead >= -1e-8 or is_outdone(fit, module)) or gain > most:
            found = Counterexample((), given, f"{gain:.4g}", f"between 0 and {most:.3g}")
            return Verdict("refuted", f"That is the gain in log-likelihood on {size} draws.", found)
        for name, errors in fit.stderr.items():
            # The entries of an array are not independent, so only the first one counts.
            value, true, error = (np.ravel(v)[0] for v in (fit.params[name], truth[name], errors))
            covered = abs(value - true) <= 1.96 * error
            hits.setdefault(name, []).extend(
                [covered] if np.isfinite(error) and not conditional else []
            )
    if not hits:
        return Verdict("undecided", f"Samples of {size} draws had no maximum.")
    for name, covered in hits.items():
        if covered and bdtr(sum(covered), len(covered), LEAST_COVERAGE) < FALSE_ALARM / len(hits):
            found = Counterexample((), given, f"{sum(covered)} of {len(covered)}", "about 95%")
            return Verdict("refuted", f"That is how many intervals for {name} held it.", found)
    return Verdict("checked")
