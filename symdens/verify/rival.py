"""Look for a higher likelihood by direct search, which uses no derivative and no formula."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
import scipy
from sympy import S

from ..algebra.evaluate import in_numpy
from ..algebra.stable import stabilised
from ..model.space import domains, hull, interval, members, signs_of
from ..record.estimation import Estimation
from .cases import Case
from .oracle import Oracle, Values

STARTS = 3


def higher_elsewhere(record: Estimation, oracle: Oracle, case: Case, unique: bool) -> Values | None:
    """A point that the oracle finds higher. Unless the claim is `unique`, only a maximum counts."""
    family, unknowns, data = record.family, record.unknowns, np.array(case.data, dtype=float)
    log_p = in_numpy(stabilised(record.log_density, signs_of(family)))
    log_prior = record.prior.log_density if record.prior else S.Zero
    penalty = in_numpy(stabilised(log_prior, signs_of(family)))
    ends = [in_numpy(end) for end in (family.support.lo, family.support.hi)]
    ranges = [interval(hull(domains(family)[u], family)) for u in unknowns]
    constants = {symbol: np.float64(value) for symbol, value in case.estimate.items()}

    def point(vector: Any) -> Values:
        values = (np.round(v) if d.integer else v for v, d in zip(vector, ranges, strict=True))
        return constants | dict(zip(unknowns, values, strict=True))

    def depth(vector: Any) -> float:
        at = point(vector)
        inside = all(d.contains(at[u]) for u, d in zip(unknowns, ranges, strict=True))
        if not (inside and ends[0](at) <= data.min() and data.max() <= ends[1](at)):
            return np.inf
        mean = np.mean(log_p({**at, family.variable: data})) + penalty(at) / len(data)
        return float(np.nan_to_num(-mean, nan=np.inf))

    best = oracle.height(case.data, case.estimate)
    for start in [case.trial.member, *islice(members(family, seed=5), STARTS - 1)]:
        with np.errstate(all="ignore"):
            vector = [float(start[u]) for u in unknowns]
            if depth(vector) == np.inf:
                continue
            end = scipy.optimize.minimize(
                depth, vector, method="Nelder-Mead", options={"fatol": 1e-9}
            ).x
        rival: Values | None = case.estimate | oracle.exact({u: point(end)[u] for u in unknowns})
        if rival and oracle.height(case.data, rival) > best + 1e-25:
            if unique:
                return rival
            rival = oracle.polish(case.data, rival, case.smooth)
            peak = rival and not oracle.higher_nearby(
                case.data,
                rival,
                unknowns,
            )
            if rival and peak and oracle.height(case.data, rival) > best + 1e-25:
                return rival
    return None
