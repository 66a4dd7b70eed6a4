"""Fit censored or truncated observations: by the model's formulas, or else by quadrature."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log
from typing import Any, cast

import numpy as np

from . import density
from .arithmetic import FLOAT, Values
from .careful import runaway
from .chunks import is_chunked, read, require_room
from .data import as_column, sample_of
from .errors import DataError, NoSolutionError, SymdensError
from .estimate import Estimate, roughness
from .fit import TIE, fitted, no_maximum, report
from .heights import Order
from .inputs import CENSORING, PLAIN, Columns, Options, columns, empty, split
from .model import Model
from .newton import Peak, climb
from .observed import Observed
from .pins import settle
from .profile import Profile, Top
from .regions import Likelihood, Regions
from .result import Fit, ScalarDetails
from .sample import Sample
from .search import contenders, ranked, starts
from .units import Units

TOLERANCE = 1e-9  # on a bound for an estimate by quadrature
FEW = 300  # observations on which the search runs


def has_formulas(model: Model, options: Options) -> bool:
    return model.marked and options.keys().isdisjoint(CENSORING[1:])


def _read(data: Any, options: Options) -> Columns:
    require_room(data)
    if not len((found := columns(as_column(data), options)).x):
        raise empty(found.places)
    return found


def maximise(model: Model, known: Values, data: Any, options: Options) -> Fit:
    if has_formulas(model, options) and is_chunked(data):
        none = np.broadcast_to(False, data.shape) if isinstance(data, np.ndarray) else data != data
        given = {"right_censored": none} | {k: v for k, v in options.items() if k != "axis"}
        return fitted(model, read(model, known, data, given), known)
    found = _read(data, options)
    if not has_formulas(model, options):
        return _by_quadrature(model, known, found, Regions.of(model, known, found, options))
    censored = found.others.get("right_censored", np.zeros(len(found.x)))
    found = replace(found, others={**found.others, "right_censored": censored})
    # To have outlasted the start of the support says nothing.
    reach = FLOAT.call(model.support, known)
    idle = (censored == 1) & (found.x <= reach.lo - reach.integer)
    if not len((found := found.only(~idle)).x):
        raise DataError("No observation says anything of the unknowns. Check the censoring.")
    try:
        return fitted(model, sample_of(found), known)
    except NoSolutionError:
        if not found.others["right_censored"].all():
            raise
    raise NoSolutionError(
        f"The {model.name} likelihood has no maximum, since every observation is censored. "
        "Pass at least one event."
    )


def _by_quadrature(model: Model, known: Values, found: Columns, regions: Regions) -> Fit:
    typical = regions.typical(FLOAT.call(model.reach or model.support, known))
    units = Units.choose(replace(model, tied=True), typical)
    constants = {name: units.inward(model[name], value) for name, value in known.items()}
    whole = Likelihood(model, regions := regions.mapped(units), constants)
    small = Likelihood(model, regions.some(FEW), constants)
    trials = [*_guess(model, small), *starts(small, budget=24)[:5]]
    peaks = ranked(settle(small, trials))
    if small.regions is not regions:
        kept = contenders(peaks, 2 / np.sqrt(FEW))
        peaks = ranked(settle(whole, [p.point if p.converged else p.start for p in kept]))
    best = next((peak for peak in peaks if peak.converged), None)
    if not peaks:
        raise NoSolutionError(
            f"No {model.name} parameters were found that give these data a likelihood that "
            "quadrature can compute. Check that the data suit the family, and the censoring."
        )
    rises = best is None or peaks[0].value > best.value + TIE
    higher = runaway(whole, peaks[0]) if rises else None
    if best is None:
        assert higher
        raise NoSolutionError(no_maximum(model, higher, units))
    estimate = _audited(whole, best)
    exact = regions.lo == regions.hi
    details = _Details(whole.model, estimate, units, known, whole.size, whole)
    right = regions.hi[~exact].min(initial=np.inf) == np.inf and np.isinf(regions.first).all()
    raw = Sample(found.x.copy(), regions.weights, events=exact * 1.0 if right else None)
    return report(details, higher, replace(raw, places=found.places))


def _guess(model: Model, likelihood: Likelihood) -> list[Any]:
    """The fit that takes a point of each region for an exact observation."""
    sample = likelihood.sample
    sample = replace(sample, events=np.ones(len(sample.points))) if model.marked else sample
    with suppress(SymdensError):
        return [[*fitted(model, sample, likelihood.known).params.values()]]
    return []


def _audited(likelihood: Likelihood, peak: Peak) -> Estimate:
    model, free = likelihood.model, np.flatnonzero(~peak.pinned)
    params = dict(zip(model.iterated, peak.point, strict=True))
    value, gradient, hessian = (each[0] for each in likelihood(peak.point[None]))
    found = likelihood.sums(values := likelihood.known | params)
    assert found
    errors = (found[1] + likelihood.rounding(values))[1 + free] + np.abs(gradient[free])
    cov = np.linalg.inv(-hessian[np.ix_(free, free)])
    deviations = np.sqrt(cov.diagonal())
    scales = np.fmax(np.abs(peak.point[free]), deviations / 16)
    if not (np.abs(cov) @ errors <= TOLERANCE * scales).all():
        raise NoSolutionError(
            f"Quadrature of the {model.name} density cannot give this estimate to 9 digits: the "
            "likelihood is too flat, or the formula cancels. Declare a parameter known."
        )
    smooth, edges = [model.iterated[i] for i in free], roughness(likelihood, peak)[0]
    correlations = cov / deviations / deviations[:, None]
    return Estimate(params, value, value, smooth, deviations, correlations, edges, False)


class _Profile(Profile):
    """Each maximum is Newton's, from the nearest one so far."""

    def prepare(self) -> None:
        self.movable, self.size = list(self.rulers), float(cast(Likelihood, self.surface).size)

    def top(self, name: str, value: float, order: Order, target: float | None) -> Top:
        names, path = self.model.iterated, self._paths[name]
        near = min(
            (top.point for top in path),
            key=lambda p: abs(p[name] - value),
            default=self.found.params,
        )
        points = [
            [value if n == name else start[n] for n in names] for start in (near, self.found.params)
        ]
        for point in points:
            (peak,) = climb(self.surface, [point], np.array(names) == name)
            height = self.size * (peak.value - self.found.height)
            top = Top(dict(zip(names, peak.point, strict=True)), height, 0.0)
            if peak.converged:
                path.append(top)
                break
        return top

    def plane(self, first: str, xs: Any, second: str, ys: Any) -> Any:
        grid = dict(zip((first, second), np.meshgrid(xs, ys, indexing="ij"), strict=True))
        points = np.stack([grid[name].ravel() for name in self.model.iterated], 1)
        return self.size * (self.surface(points)[0] - self.found.height).reshape(len(xs), -1)


@dataclass(eq=False)
class _Details(ScalarDetails):
    likelihood: Likelihood

    def profiler(self, data: Observed, rough: bool = False) -> Profile:
        return _Profile(self.likelihood, self.found, rough)

    def jacobian(self, sample: Sample) -> float:
        return float(self.likelihood.exact.size * self.units.exponent * log(2))


def _sums(model: Model, data: Any, given: Mapping[str, Any]) -> Any:
    """The log-likelihood and its derivatives; None if no observation is censored."""
    options, given = split(given, (*PLAIN, *CENSORING), "This function")
    if options.keys().isdisjoint(CENSORING):
        return None
    params = model.accept(given)
    known = {name: params[name] for name in model.known}
    likelihood = Likelihood(model, Regions.of(model, known, _read(data, options), options), known)
    if (found := likelihood.sums(params)) is None or found[1][0] > 1e-10 or np.isnan(found[0][0]):
        raise NoSolutionError(
            f"At these parameters an observation is outside the {model.name} support, or "
            "quadrature does not settle. Take parameters nearer to the data."
        )
    return found[0] * likelihood.size


@np.errstate(all="ignore")
def loglik(model: Model, data: Any, given: Mapping[str, Any]) -> float:
    found = _sums(model, data, given)
    return density.loglik(model, data, given) if found is None else float(found[0])


@np.errstate(all="ignore")
def score(model: Model, data: Any, given: Mapping[str, Any]) -> dict[str, float]:
    if (found := _sums(model, data, given)) is None:
        return density.score(model, data, given)
    return {each.label: float(found[i]) for i, each in enumerate(model.unknowns, 1)}
