"""Maximise a model's likelihood for given data, and report what was found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .arithmetic import FLOAT, Values
from .data import read
from .density import distribution
from .distribution import Distribution
from .errors import NoSolutionError
from .estimate import Estimate, Runaway, careful, quick
from .model import Model
from .search import search
from .surface import Surface
from .units import Units

Status = Literal["global", "best_found", "boundary", "local"]


@dataclass(frozen=True, eq=False)
class Fit:
    """An estimate. `cov` follows the order of `params`; NaN marks what has no standard error."""

    params: dict[str, float]
    stderr: dict[str, float]
    cov: NDArray[np.float64] = field(repr=False)
    loglik: float
    status: Status
    n: float
    note: str
    constants: dict[str, float] = field(repr=False)
    model: Model = field(repr=False)

    @cached_property
    def distribution(self) -> Distribution:
        """The fitted distribution."""
        return distribution(self.model, self.params | self.constants)

    def __str__(self) -> str:
        text = ", ".join(f"{name} {value:.15g}" for name, value in self.params.items())
        return f"{text} ({self.note})" if self.note else text


def maximise(model: Model, data: Any, given: Mapping[str, Any]) -> Fit:
    """The maximum-likelihood fit, given the values of the known parameters."""
    known = model.accept(given, model.known)
    with np.errstate(all="ignore"):
        reach = FLOAT.call(model.reach or model.support, known)
        sample = read(data, reach, model.name, model.variable)
        units = Units.choose(model, sample)
        constants = {name: units.inward(model[name], value) for name, value in known.items()}
        found, higher = _best(Surface(model, units.view(sample), constants))
        if found is None:
            assert higher
            raise NoSolutionError(_no_maximum(model, higher, units))
        return _report(model, found, higher, units, known, constants, sample.size)


def _best(surface: Surface) -> tuple[Estimate | None, Runaway | None]:
    """The highest maximum, and an ascent with no end if that went higher."""
    higher = None
    peaks = search(surface) if surface.model.iterated else []
    for peak in peaks or [None]:
        if peak is None and surface.model.iterated:
            found = careful(surface, None)
        elif peak is None or peak.converged:
            found = quick(surface, peak) or careful(surface, peak)
        elif higher is None:
            found = careful(surface, peak)
        else:
            continue
        if isinstance(found, Estimate):
            return found, higher if higher and higher.mean_loglik > found.mean_loglik else None
        higher = higher or found
    return None, higher


def _movement(model: Model, runaway: Runaway, units: Units) -> str:
    ends = {model[n].label: units.outward(model[n], end) for n, end in runaway.heading.items()}
    if runaway.stalled:
        return ", ".join(f"{name} = {end:.6g}" for name, end in ends.items())
    moves = (f"{name} runs to {end:.15g}" for name, end in ends.items())
    return " and ".join(moves).replace("to inf", "to infinity").replace("to -inf", "to −infinity")


def _no_maximum(model: Model, runaway: Runaway, units: Units) -> str:
    movement = _movement(model, runaway, units)
    reason = (
        f"near {movement} it is unbounded, level, or cut off by a condition on the parameters"
        if runaway.stalled
        else f"it keeps rising as {movement}"
    )
    return (
        f"The {model.name} likelihood has no maximum for these data: {reason}. "
        "Use more varied data, declare a parameter known, or fit the family that this one tends to."
    )


def _report(
    model: Model,
    found: Estimate,
    higher: Runaway | None,
    units: Units,
    known: Values,
    constants: Values,
    size: float,
) -> Fit:
    smooth, deviations, correlations = found.smooth, found.deviations, found.correlations
    if found.kinked:
        smooth = [name for name in model.regular if name not in found.edges]
        deviations, correlations = _expected(model, found.params | constants, smooth)
    params, stderr = {}, {}
    for each in model.unknowns:
        value, domain = float(units.outward(each, found.params[each.name])), each.domain
        if each.periodic and not domain.contains(value):
            value = domain.lo + (value - domain.lo) % (domain.hi - domain.lo)
            value = value if domain.contains(value) else domain.lo + domain.hi - value
        if not np.isfinite(value) or (value == 0 == domain.lo and found.params[each.name]):
            raise NoSolutionError(f"No float can hold {each.label}. Change the units of the data.")
        spread = deviations[smooth.index(each.name)] if each.name in smooth else np.nan
        params[each.label] = value
        stderr[each.label] = float(units.stretch(each, spread) / np.sqrt(size))
    cov, errors = np.full((len(params),) * 2, np.nan), np.array(list(stderr.values()))
    rows = np.array([i for i, each in enumerate(model.unknowns) if each.name in smooth], dtype=int)
    cov[rows[:, None], rows] = correlations
    edges = [model[name].label for name in found.edges]
    status: Status = "global" if model.unique else "best_found"
    note = ""
    if higher:
        status = "local"
        where = "near" if higher.stalled else "as"
        note = (
            f"a local maximum: the likelihood is higher {where} {_movement(model, higher, units)}"
        )
    elif edges:
        status, note = "boundary", f"on the edge of the domain of {' and '.join(edges)}"
    loglik = float(size * (found.mean_loglik - units.exponent * np.log(2)))
    given = {model[name].label: float(value) for name, value in known.items()}
    cov = cov * errors * errors[:, None]
    return Fit(params, stderr, cov, loglik, status, size, note, given, model)


def _expected(model: Model, params: Values, names: list[str]) -> tuple[Any, Any]:
    """Deviations and correlations from the expected information: a kink has no Hessian."""
    fitted = distribution(model, params)

    def product(a: str, b: str) -> float:
        def both(x: Any) -> Any:
            score = FLOAT.call(model.gradient, params | {model.variable: x})
            return np.broadcast_to(score[a] * score[b], x.shape)

        return float(fitted.expect(both))

    try:
        lower = [[product(a, b) if a >= b else 0 for b in names] for a in names]
        cov = np.linalg.inv(np.array(lower) + np.transpose(lower) - np.diag(np.diag(lower)))
    except (NoSolutionError, np.linalg.LinAlgError):
        cov = np.full((len(names),) * 2, np.nan)
    deviations = np.sqrt(cov.diagonal())
    return deviations, cov / deviations / deviations[:, None]
