"""Fit censored or truncated observations: by the model's formulas, or else by quadrature."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log
from typing import Any, cast

import numpy as np

from . import density
from .arithmetic import Values
from .careful import runaway
from .chunks import is_chunked, read, require_room
from .data import as_column, sample_of
from .errors import NoSolutionError, SymdensError
from .estimate import TIE, Estimate, Runaway, roughness
from .fit import fitted
from .heights import Order
from .inputs import CENSORING, COLUMNS, PLAIN, Columns, Options, columns, empty, split
from .model import Model
from .newton import Peak, climb
from .observed import Observed
from .outcome import no_maximum, report
from .pins import settle
from .profile import Profile, Top
from .regions import Likelihood, Regions
from .result import Fit, ScalarDetails
from .sample import Sample
from .search import contenders, ranked, starts
from .spikes import spike
from .surface import Surface
from .units import Units

TOLERANCE = 1e-9  # on a bound for an estimate by quadrature
FEW = 300  # observations on which the search runs


def has_formulas(model: Model, options: Options) -> bool:
    return model.marked and options.keys().isdisjoint(COLUMNS[2:])


def with_start(model: Model, known: Values, options: Options) -> Options:
    """And the greatest value that every observation surely exceeds."""
    reach = model.extent(known)
    return {**options, "start": reach.lo - reach.integer}


def _read(data: Any, options: Options) -> Columns:
    require_room(data)
    if not len((found := columns(as_column(data), options)).x):
        raise empty(found.places)
    return found


def maximise(model: Model, known: Values, data: Any, options: Options) -> Fit:
    if has_formulas(model, options) and is_chunked(data):
        data = data[:, 0] if data.shape[1:] == (1,) else data
        none = np.broadcast_to(False, data.shape) if isinstance(data, np.ndarray) else data != data
        given = {"right_censored": none} | {k: v for k, v in options.items() if k != "axis"}
        return fitted(model, read(model, known, data, given), known)
    found = _read(data, options)
    if not has_formulas(model, options):
        return _by_quadrature(model, known, found, Regions.of(model, known, found))
    censored = found.others.get("right_censored", np.zeros(len(found.x)))
    found = replace(found, others={**found.others, "right_censored": censored})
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
    typical = regions.typical(model.extent(known))
    units = Units.choose(replace(model, tied=True), typical)
    constants = units.constants(model, known)
    whole = Likelihood(model, regions := regions.mapped(units), constants)
    small = Likelihood(model, regions.some(FEW), constants)
    trials = [*_guesses(model, small), *starts(small, budget=24)[:5]]
    peaks = ranked(settle(small, trials))
    if small.regions is not regions:
        kept = contenders(peaks, 2 / np.sqrt(FEW))
        peaks = ranked(settle(whole, [p.point if p.converged else p.start for p in kept]))
    best = next((peak for peak in peaks if peak.converged and _is_a_top(whole, peak)), None)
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
    higher = _spike(model, whole, estimate := _audited(whole, best)) or higher
    exact = regions.lo == regions.hi
    right = regions.hi[~exact].min(initial=np.inf) == np.inf and np.isinf(regions.first).all()
    raw = Sample(found.x.copy(), regions.weights, events=exact * 1.0 if right else None)
    return report(
        _details(whole, estimate, units, known), higher, replace(raw, places=found.places)
    )


def _guesses(model: Model, likelihood: Likelihood) -> Iterator[Any]:
    """Fits to a point of each region, and to the events alone; then the starts of the first."""
    samples = [each for each in (likelihood.sample, likelihood.exact) if len(each.points)]
    samples = [replace(s, events=np.ones(len(s.points)) if model.marked else None) for s in samples]
    for sample in samples:
        with suppress(SymdensError):
            yield [*fitted(model, sample, likelihood.known).params.values()]
    if model.reach and model.iterated:  # only those know where the data leave room for an end
        surface = Surface(model, samples[0], likelihood.known)
        for start in starts(surface)[:5]:
            values = surface.values(dict(zip(model.iterated, start, strict=True)))
            yield [values[each.name] for each in model.unknowns]


def _spike(model: Model, likelihood: Likelihood, found: Estimate) -> Runaway | None:
    """Where an end of the support can meet an extreme that is an event."""
    every, exact = likelihood.sample, likelihood.exact
    if not (model.walls and len(exact.points)):
        return None
    events = exact.min == every.min, exact.max == every.max
    return spike(Surface(model, every, likelihood.known), found, events)


def _is_a_top(likelihood: Likelihood, peak: Peak) -> bool:
    """Whether it falls as a parabola on each side: Newton also settles on an inflection."""
    free = np.flatnonzero(~peak.pinned)
    value, _, hessian = (each[0] for each in likelihood(peak.point[None]))
    curvature, axes = np.linalg.eigh(-hessian[np.ix_(free, free)])
    steps = np.zeros((len(free), len(peak.point)))
    steps[:, free] = (axes * np.sqrt(2e-9 / curvature)).T
    falls = value - likelihood.level(peak.point + np.vstack([steps, -steps]))
    return bool(((falls > 0.5e-9) & (falls < 2e-9) | (falls == np.inf)).all())


def _audited(likelihood: Likelihood, peak: Peak) -> Estimate:
    model, free = likelihood.model, np.flatnonzero(~peak.pinned)
    params = dict(zip(model.iterated, peak.point, strict=True))
    value, gradient, hessian = (each[0] for each in likelihood(peak.point[None]))
    found, values = likelihood.sums_at(peak.point), likelihood.known | likelihood.inside(peak.point)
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
        surface = cast(Likelihood, self.surface)
        for point in points:
            before = surface.failures
            (peak,) = climb(surface, [point], np.array(names) == name)
            # An ascent that quadrature has stopped says nothing of the height.
            known = peak.converged or surface.failures == before
            height = self.size * (peak.value - self.found.height) if known else np.nan
            top = Top(dict(zip(names, peak.point, strict=True)), height, 0.0)
            if peak.converged:
                path.append(top)
                break
        return top

    def plane(self, first: str, xs: Any, second: str, ys: Any) -> Any:
        grid = dict(zip((first, second), np.meshgrid(xs, ys, indexing="ij"), strict=True))
        points = np.stack([grid[name].ravel() for name in self.model.iterated], 1)
        return self.size * (self.surface.level(points, None) - self.found.height).reshape(
            len(xs), -1
        )


@dataclass(eq=False)
class _Details(ScalarDetails):
    likelihood: Likelihood

    def __reduce__(self) -> tuple[Any, ...]:
        return _details, (self.likelihood, self.found, self.units, self.known)

    def profiler(self, data: Observed, rough: bool = False) -> Profile:
        return _Profile(self.likelihood, self.found, rough)

    def jacobian(self, sample: Sample) -> float:
        return float(self.likelihood.exact.size * self.units.exponent * log(2))


def _details(likelihood: Likelihood, found: Estimate, units: Units, known: Values) -> _Details:
    return _Details(likelihood.model, found, units, known, float(likelihood.size), likelihood)


def _sums(model: Model, data: Any, given: Mapping[str, Any]) -> Any:
    """The log-likelihood and its derivatives; None if no observation is censored."""
    options, given = split(given, (*PLAIN, *CENSORING), "This function")
    if options.keys().isdisjoint(COLUMNS[1:]):
        return None
    params = model.accept(given)
    known = {name: params[name] for name in model.known}
    likelihood = Likelihood(model, Regions.of(model, known, _read(data, options)), known)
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
