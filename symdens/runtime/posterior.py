"""The posterior that users hold, and the pass over the data that gives it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import isnan, prod
from typing import Any

import numpy as np

from .arithmetic import Values
from .chunks import read
from .closed import Exact, updated
from .data import blame_a_datum, checked
from .distribution import Distribution
from .errors import DataError, NoSolutionError
from .inputs import PLAIN, as_floats, split
from .interval import Interval
from .ledger import Ledger
from .model import Model
from .numerical import ImproperError, Numerical
from .observed import head
from .sample import Sample
from .tabulated import UnsettledError, refined
from .unknowns import each_of, no_evidence, one_of, tails

_OUTSIDE = (
    "The updated hyperparameters are outside their domains, so the posterior is improper or "
    "degenerate. Use a proper prior, or more data."
)


def infer(model: Model, data: Any, given: Mapping[str, Any]) -> Posterior:
    """The posterior, given the values of the constants."""
    options, given = split(given, PLAIN, "A posterior")
    known = model.accept(given, model.known)
    raw = read(model, known, data, options, may_be_empty=True)
    return _updated(model, known, Ledger.empty(model, known), None, raw)._noting(None, raw)


@np.errstate(all="ignore")
def _updated(
    model: Model, known: Values, before: Ledger, kept: Sample | None, raw: Sample
) -> Posterior:
    reach = model.extent(known)
    if not raw.size:
        return Posterior(model, known, before, kept)
    # On the whole line only NaN and ±inf can be at fault, and the sums would show them.
    unchecked = reach == Interval() and model.conjugate and before.entries
    sample = raw if unchecked else checked(raw, reach, model.label, model.variable)
    if model.tied:
        kept = sample.joined(kept)
    if ledger := Ledger.of(model, sample, known):
        try:
            if (posterior := Posterior(model, known, before + ledger, kept))._solved.accurate:
                return posterior
        except NoSolutionError:
            if model.tied:
                blame_a_datum(model, raw, known)
                raise
    sample = checked(raw, reach, model.label, model.variable)
    if (ledger := Ledger.careful(model, sample, known, reach)) is None:
        blame_a_datum(model, raw, known)
        raise DataError(
            f"The {model.name} likelihood of these data is 0 or infinite. Check their extremes."
        )
    return Posterior(model, known, before + ledger, kept)


class Posterior:
    """The distribution of the unknowns after `n` observations.

    It keeps statistics of the data, and the first few observations for pictures. It keeps a copy
    of all only if no statistics suffice.
    """

    _head: Any = np.empty(0)
    omitted = 0  # missing values

    @np.errstate(all="ignore")
    def __init__(self, model: Model, known: Values, ledger: Ledger, kept: Sample | None) -> None:
        self._model, self._known, self._ledger, self._kept = model, known, ledger, kept
        self._marginals: dict[str, Distribution] = {}
        closed = Exact(model, ledger, known) if model.conjugate else None
        if closed and not closed.valid and len(model.unknowns) > 2:
            raise ImproperError(_OUTSIDE)
        # Where the formulas do not hold the mass may still be finite, which quadrature settles.
        try:
            self._solved = closed if closed and closed.valid else self._numerical
        except UnsettledError:
            if closed is None:
                raise
            raise ImproperError(_OUTSIDE) from None

    @cached_property
    def _numerical(self) -> Numerical:
        if len(self._model.unknowns) > 2:
            raise NoSolutionError(
                "That has no formula here, and quadrature takes at most two unknowns. "
                "Average over the posterior's draws instead."
            )
        return Numerical(self._model, self._ledger, self._known, self._kept)

    @property
    def n(self) -> float:
        size = self._ledger.size
        return size if isinstance(size, int) else float(size)

    @property
    def constants(self) -> dict[str, float]:
        return {self._model[name].label: float(value) for name, value in self._known.items()}

    @cached_property
    def params(self) -> dict[str, float]:
        """The updated hyperparameters of a recognised posterior."""
        values = updated(self._model, self._known | self._ledger.values)
        return {name: float(value) for name, value in values.items()}

    @cached_property
    def mean(self) -> dict[str, float]:
        """Of each unknown: ±inf if one tail diverges, and NaN if both do."""
        return self._moments("mean", "mean")

    @cached_property
    def variance(self) -> dict[str, float]:
        return self._moments("variance", "var")

    def _moments(self, key: str, method: str) -> dict[str, float]:
        found = {p: self._solved.moment(f"{key} {p.name}") for p in self._model.unknowns}
        return {
            p.label: getattr(self.marginal(p.name), method)() if isnan(value) else value
            for p, value in found.items()
        }

    @cached_property
    def log_evidence(self) -> float:
        """ln p(data). An improper prior has none, so then this raises NoSolutionError."""
        if self._model.normalised:
            return self._solved.log_mass
        try:
            prior = Posterior(
                self._model, self._known, Ledger.empty(self._model, self._known), None
            )
        except ImproperError:
            raise no_evidence() from None
        return self._solved.log_mass - prior._solved.log_mass

    @np.errstate(all="ignore")
    def marginal(self, name: str | None = None) -> Distribution:
        """The distribution of one unknown; if there is only one, it need not be named."""
        if (key := one_of(self._model.unknowns, name).name) not in self._marginals:
            self._marginals[key] = self._solved.marginal(key) or self._numerical.marginal(key)
            self._marginals[key].recipe = Posterior.marginal, (self, key)
            self._marginals[key].variable = self._model[key].label
        return self._marginals[key]

    @cached_property
    @np.errstate(all="ignore")
    def predictive(self) -> Distribution:
        """The distribution of one more observation."""
        support = self._model.extent(self._known)
        found = self._solved.predictive(support) or self._numerical.predictive(support)
        found.recipe, found.variable = (getattr, (self, "predictive")), self._model.variable
        return found

    def interval(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """For each unknown, the credible interval that leaves out equal tails."""
        ends = tails(level)
        return {
            p.label: tuple(self.marginal(p.name).ppf(ends).tolist()) for p in self._model.unknowns
        }

    @np.errstate(all="ignore")
    def logpdf(self, /, **point: Any) -> Any:
        """The joint log-density; pass each unknown by name, as a number or an array."""
        if len(given := each_of(self._model.unknowns, point)) == 1:
            return self.marginal().logpdf(as_floats(*given.values()))
        arrays = np.broadcast_arrays(*map(as_floats, given.values()))
        points = {name: each.reshape(-1, 1) for name, each in zip(given, arrays, strict=True)}
        levels = self._solved.joint()
        value = refined(
            lambda i, aim: levels({k: v[i] for k, v in points.items()}, aim), arrays[0].size, 1e-9
        )
        inside = np.all(
            [self._solved.ranges[name].contains(each) for name, each in points.items()], 0
        )
        missing = np.isnan(list(points.values())).any(0)
        return np.select([missing, inside], [np.nan, value], -np.inf).reshape(arrays[0].shape)[()]

    def pdf(self, /, **point: Any) -> Any:
        return np.exp(self.logpdf(**point))

    @np.errstate(all="ignore")
    def rvs(self, size: Any = None, random_state: Any = None) -> dict[str, Any]:
        """Joint draws of the unknowns. `random_state` is what `np.random.default_rng` takes."""
        shape = () if size is None else tuple(np.atleast_1d(size))
        draws = self._solved.draws(self.marginal, prod(shape), np.random.default_rng(random_state))
        return {each.label: draws[each.name].reshape(shape)[()] for each in self._model.unknowns}

    def update(self, more: Any, *, weights: Any = None, nan_policy: str = "raise") -> Posterior:
        """The posterior after these observations too. This one stays as it is."""
        options, _ = split({"weights": weights, "nan_policy": nan_policy}, PLAIN, "An update")
        raw = read(self._model, self._known, more, options, may_be_empty=True)
        return _updated(self._model, self._known, self._ledger, self._kept, raw)._noting(self, raw)

    def _noting(self, earlier: Posterior | None, raw: Sample) -> Posterior:
        """With the count of missing values, and the first observations if each counts once."""
        plain = raw.weights is None and not raw.is_checked
        self._head = head(earlier and earlier._head, raw.points if plain else raw.points[:0])
        self.omitted = raw.places.omitted + (earlier.omitted if earlier else 0)
        return self

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "posterior" beside prior and likelihood, "narrowing", "predictive" or "contour"."""
        from .plots import posteriors

        return posteriors.plot(self, kind, ax, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            Posterior,
            (self._model, self._known, self._ledger, self._kept),
            {"_head": self._head, "omitted": self.omitted},
        )

    def __repr__(self) -> str:
        return f"Posterior(mean={self.mean!r}, variance={self.variance!r}, n={self.n})"
