"""The result of a fit, in the caller's names and units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import log, nan
from typing import Any, Generic, Literal, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arithmetic import FLOAT, Values
from .confidence import calibrated, ends
from .data import checked
from .density import distribution
from .distribution import Distribution
from .errors import NoSolutionError, SymdensError
from .estimate import Estimate, square
from .inputs import as_floats
from .model import Model
from .observed import Observed
from .profile import Profile
from .sample import Sample
from .surface import Surface
from .units import Units
from .unknowns import critical, one_of

Status = Literal["global", "best_found", "boundary", "local"]
Number = TypeVar("Number")


def standing(model: Any, higher: str = "", edges: Sequence[str] = ()) -> tuple[Status, str]:
    """The status and note, from where the goal is higher and which unknowns are on an edge."""
    if higher:
        return "local", f"a local maximum: the {model.goal} is higher {higher}"
    if edges:
        labels = " and ".join(model[name].label for name in edges)
        return "boundary", f"on the edge of the range of {labels}"
    return "global" if model.unique else "best_found", ""


class Details(Protocol):
    """What a fit works out only when it is asked."""

    def stderr(self) -> dict[str, Any]: ...

    def cov(self) -> NDArray[np.float64]: ...

    def distribution(self, values: Values) -> Any: ...

    def free(self) -> int: ...

    def profile(self, data: Observed, name: str, values: ArrayLike) -> Any: ...

    def interval(self, data: Observed, drop: float) -> dict[str, tuple[Any, Any]]: ...

    @property
    def model(self) -> Any: ...


class Scored(Generic[Number]):
    """What follows alike from one estimate, and from an array of them."""

    params: dict[str, Any]
    loglik: Any
    n: Any

    @property
    def _free(self) -> int:
        raise NotImplementedError

    @property
    def aic(self) -> Number:
        """Akaike's criterion, 2k − 2·loglik, where k counts the free entries of the unknowns."""
        return cast(Number, 2 * self._free - 2 * self.loglik)

    @property
    @np.errstate(all="ignore")
    def bic(self) -> Number:
        """Schwarz's criterion, k·ln n − 2·loglik."""
        size = np.log(self.n) if isinstance(self.n, np.ndarray) else log(self.n)
        return cast(Number, self._free * size - 2 * self.loglik)

    def _wald(self, z: float, errors: Values) -> dict[str, tuple[Any, Any]]:
        return {n: (v - z * errors[n], v + z * errors[n]) for n, v in self.params.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Scored[float]):
    """An estimate from `n` observations; `note` explains a status of boundary or local.

    A value is a float, or an array for a vector or a matrix.
    """

    params: dict[str, Any]
    loglik: float
    status: Status
    note: str
    n: float
    constants: dict[str, Any]
    _details: Details
    _data: Observed
    omitted: int = 0  # missing values

    @property
    def stderr(self) -> dict[str, Any]:
        """NaN where there is none: for an integer, on an edge, and for an end of the support."""
        return self._details.stderr()

    @property
    def cov(self) -> NDArray[np.float64]:
        """The inverse of the observed information, in the order of `params` and their entries."""
        return self._details.cov()

    @cached_property
    def distribution(self) -> Any:
        """The fitted distribution."""
        return self._details.distribution(self.params | self.constants)

    @property
    def _free(self) -> int:
        return self._details.free()

    def profile(self, name: str, values: ArrayLike) -> Any:
        """The log-likelihood, plus any log-prior, maximised over the other unknowns."""
        return self._details.profile(self._data, name, values)

    def interval(self, level: float = 0.95, method: str = "profile") -> dict[str, tuple[Any, Any]]:
        """For each unknown, where the profile is within χ²/2 of its top; or "wald", ± z·stderr."""
        z = critical(level)
        if method == "profile":
            return self._details.interval(self._data, z * z / 2)
        if method != "wald":
            raise SymdensError(f'The method is {method!r:.40}, but has to be "profile" or "wald".')
        return self._wald(z, self.stderr)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "density" and "qq", or one of them, "likelihood" or "contour"; return the axes."""
        from .plots import fits

        return fits.plot(self, kind, ax, options)

    def __str__(self) -> str:
        arrays = any(np.ndim(value) for value in self.params.values())
        parts = (
            f"{name} {v if np.ndim(v) else format(v, '.15g')}" for name, v in self.params.items()
        )
        text = ("\n" if arrays else ", ").join(parts)
        notes = [self.note] * bool(self.note) + [f"{self.omitted} omitted"] * bool(self.omitted)
        return f"{text} ({'; '.join(notes)})" if notes else text

    def __repr__(self) -> str:
        arrays = any(np.ndim(value) for value in self.params.values())  # their errors are costly
        shown = (
            "params",
            *["stderr"] * (not arrays),
            "loglik",
            "status",
            "n",
            *["omitted"] * bool(self.omitted),
        )
        return f"Fit({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


@dataclass(eq=False)
class ScalarDetails:
    """`known` holds the constants by their Python names."""

    model: Model
    found: Estimate
    units: Units
    known: Values
    n: float

    def stderr(self) -> dict[str, float]:
        labels = (each.label for each in self.model.unknowns)
        return dict(zip(labels, self._uncertainty[0].tolist(), strict=True))

    @np.errstate(all="ignore")
    def cov(self) -> NDArray[np.float64]:
        errors, correlations = self._uncertainty
        return np.asarray(correlations * errors * errors[:, None])

    def distribution(self, values: Values) -> Distribution:
        return distribution(self.model, values)

    def jacobian(self, sample: Sample) -> float:
        """What the change of units adds to the log-likelihood: it scales a density, but no mass."""
        if not self.units.exponent:
            return 0.0
        events = 1 if sample.events is None else sample.mean(lambda _, event: event)
        return float(self.n * events * self.units.exponent * log(2))

    def free(self) -> int:
        return len(self.model.unknowns)

    @np.errstate(all="ignore")
    def profiler(self, data: Observed, rough: bool = False) -> Profile:
        model, units = self.model, self.units
        reach = model.extent(self.known)
        sample = checked(data.sample(), reach, model.label, model.variable)
        sample = sample.tallied() if reach.integer and sample.weights is None else sample
        known = units.constants(model, self.known)
        return Profile(Surface(model, units.view(sample), known), self.found, rough)

    @np.errstate(all="ignore")
    def profile(self, data: Observed, name: str, values: ArrayLike) -> Any:
        unknown = one_of(self.model.unknowns, name)
        places = np.asarray(self.units.inward(unknown, as_floats(values)))
        heights = self.profiler(data).along(unknown.name, places.ravel()).reshape(places.shape)
        return (heights + self.n * self.found.height - self.jacobian(data.sample()))[()]

    @np.errstate(all="ignore")
    def calibrated(self) -> list[str]:
        if not self.model.reach:
            return list(self.model.regular)
        best = {n: self.units.outward(self.model[n], v) for n, v in self.found.params.items()}
        return calibrated(self.model, self.known, self.distribution(best | self.known))

    @np.errstate(all="ignore")
    def interval(self, data: Observed, drop: float) -> dict[str, Any]:
        found = ends(self.profiler(data), self.calibrated(), drop)
        return {
            p.label: tuple(float(self.units.outward(p, e)) for e in found.get(p.name, [nan, nan]))
            for p in self.model.unknowns
        }

    @cached_property
    @np.errstate(all="ignore")
    def _uncertainty(self) -> tuple[Any, Any]:
        model, found, units = self.model, self.found, self.units
        smooth, deviations, among = found.smooth, found.deviations, found.correlations
        if found.kinked and not model.log_prior:
            smooth = [name for name in model.regular if name not in found.edges]
            known = units.constants(model, self.known)
            deviations, among = _expected(model, found.params | known, smooth)
        names = [each.name for each in model.unknowns]
        rows = np.array([names.index(name) for name in smooth], dtype=int)
        errors, correlations = np.full(len(names), np.nan), np.full((len(names),) * 2, np.nan)
        errors[rows] = [units.stretch(model[n], d) for n, d in zip(smooth, deviations, strict=True)]
        correlations[rows[:, None], rows] = np.reshape(among, (len(rows), len(rows)))
        return errors / np.sqrt(self.n), correlations


def _expected(model: Model, params: Values, names: list[str]) -> tuple[Any, Any]:
    """Deviations and correlations from the expected information: a kink has no Hessian."""
    # The information follows a change of origin and units, so many fits share one integral.
    origin = next((params[p.name] for p in model.parameters if p.shifts), 0.0)
    scales = (p for p in model.parameters if p.power and not p.shifts and params[p.name] > 0)
    unit = next((params[p.name] ** (1 / p.power) for p in scales), 1.0)
    stretches = {p.name: unit**p.power for p in model.parameters}
    standard = ((params[n] - origin * model[n].shifts) / each for n, each in stretches.items())
    deviations, correlations = _integrated(
        model, (*(float(f"{v:.15g}") for v in standard),), (*names,)
    )
    return deviations * [stretches[name] for name in names], correlations


@lru_cache(maxsize=16)
def _integrated(model: Model, values: tuple[float, ...], names: tuple[str, ...]) -> tuple[Any, Any]:
    given = {p.name: value for p, value in zip(model.parameters, values, strict=True)}
    fitted, params = distribution(model, given), model.accept(given)

    def product(a: str, b: str) -> float:
        def both(x: Any) -> Any:
            score = FLOAT.call(model.gradient, params | {model.variable: x})
            return score[a] * score[b]

        return fitted.expect(both)

    try:
        lower = [[product(a, b) for b in names[: i + 1]] for i, a in enumerate(names)]
        cov = np.linalg.inv(square(lower, range(len(names))))
    except (NoSolutionError, np.linalg.LinAlgError):
        cov = np.full((len(names),) * 2, np.nan)
    deviations = np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), np.nan))
    return deviations, cov / deviations / deviations[:, None]
