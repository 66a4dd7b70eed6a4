"""A conjugate posterior of vectors and matrices, from its formulas."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from .. import distribution as scalar
from ..arithmetic import FLOAT, Formula, Values, arguments
from ..errors import DataError, NoSolutionError
from ..inputs import as_floats
from ..observed import head
from ..unknowns import each_of, no_evidence, one_of, tails
from .distribution import Distribution
from .model import Model, Parameter
from .rows import Rows
from .space import Space


@np.errstate(all="ignore")
def infer(model: Model, data: Any, given: Mapping[str, Any]) -> Posterior:
    """The posterior, given the values of the constants."""
    rows, known = model.sample(data := as_floats(data), given, model.known)
    return Posterior(
        model,
        known,
        model.summarised(rows, known)[1],
        _first(None, data, rows),
        rows.places.omitted,
    )


def _first(earlier: Any, data: Any, rows: Rows) -> Any:
    """The first observations, for pictures, if each counts once."""
    return head(earlier, data if rows.weights is None and rows.places.kept is None else data[:0])


def _merged(model: Model, first: Values, second: Values) -> Values:
    """The statistics of two samples together, with no sum of squares about 0."""
    size = first["N"] + second["N"]
    share = second["N"] / (size or 1)
    gaps = {name: second[name] - first[name] for name in first}
    found = {name: first[name] + share * gap for name, gap in gaps.items()}
    for spread, mean in model.spreads.items():
        gap = gaps[mean]
        found[spread] += (
            share * (1 - share) * gap * (gap if gap.shape == found[spread].shape else gap.T)
        )
    return found | {"N": size}


class Posterior:
    """The distribution of the unknowns after `n` observations.

    It keeps their statistics, and the `first` few for pictures.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, model: Model, known: Values, statistics: Values, first: Any, omitted: int = 0
    ) -> None:
        assert model.conjugate
        self._head, self.omitted = first, omitted
        self._model, self._known, self._statistics = model, known, statistics
        self._formulas, self._marginals = model.conjugate, dict[str, Any]()
        self._values = known | statistics
        updates = FLOAT.call(self._formulas.update, self._values)
        for each in self._formulas.updated:
            space = each.space.at(known)
            value = updates[each.name] if space.shape else np.sum(updates[each.name])
            if not space.has(value):
                raise NoSolutionError(
                    f"The posterior is improper or degenerate. {space.fault(each.label, value)}. "
                    "Use more data, or a proper prior on their scale."
                )
            self._values[each.name] = space.exact(value)

    @property
    def n(self) -> float:
        size = float(self._statistics["N"])
        return int(size) if size.is_integer() else size

    @property
    def constants(self) -> dict[str, Any]:
        return self._model.outward(self._known, self._known)

    @property
    def params(self) -> dict[str, Any]:
        """The updated hyperparameters."""
        return {p.label: p.space.outward(self._values[p.name]) for p in self._formulas.updated}

    @cached_property
    def mean(self) -> dict[str, Any]:
        """Of each unknown; NaN or ±inf where it does not exist."""
        return {each.label: self.marginal(each.name).mean() for each in self._model.unknowns}

    @cached_property
    def variance(self) -> dict[str, Any]:
        """Of each entry. `marginal(name).cov()` has the covariance matrix of a vector."""
        return {each.label: self.marginal(each.name).var() for each in self._model.unknowns}

    @property
    def _log_mass(self) -> float:
        return float(np.sum(FLOAT.call(self._formulas.log_mass, self._values)))

    @cached_property
    @np.errstate(all="ignore")
    def log_evidence(self) -> float:
        """ln p(data). An improper prior has none, so then this raises NoSolutionError."""
        if self._model.normalised:
            return self._log_mass
        try:
            prior = infer(self._model, [], self.constants)
        except NoSolutionError:
            raise no_evidence() from None
        return self._log_mass - prior._log_mass

    def _distribution(
        self, name: str, space: Space, formula: Formula | None, values: Values
    ) -> Any:
        if formula is None:
            raise NoSolutionError("No formula was found for that. Average over the draws instead.")
        space = space.at(values)
        if space.shape:
            return Distribution(name, space, formula, self._formulas.shapes.get(formula), values)

        def level(x: Any) -> Any:
            found = FLOAT.call(formula, values | {name: x.reshape(-1, 1, 1)})
            return (found + np.zeros((x.size, 1, 1))).reshape(x.shape)

        numbers = [
            float(values[n]) for n in arguments(formula) if n != name and not np.ndim(values[n])
        ]
        found = scalar.Distribution(level, space.interval, numbers)
        found.variable = name
        return found

    def marginal(self, name: str | None = None) -> Any:
        """The distribution of one unknown; if there is only one, it need not be named."""
        if (key := (found := one_of(self._model.unknowns, name)).name) not in self._marginals:
            formula = self._formulas.marginals.get(key)
            self._marginals[key] = self._distribution(key, found.space, formula, self._values)
            self._marginals[key].recipe = Posterior.marginal, (self, key)
        return self._marginals[key]

    @cached_property
    def predictive(self) -> Any:
        """The distribution of one more observation."""
        model, formula = self._model, self._formulas.predictive
        found = self._distribution(model.variable, model.support, formula, self._values)
        found.recipe = getattr, (self, "predictive")
        return found

    def interval(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """The ends that leave out equal tails of each entry; NaN off the diagonal of a matrix."""
        low, high = tails(level)

        def end(each: Parameter, q: float) -> Any:
            marginal = self.marginal(each.name)
            return marginal.quantile(q) if each.space.shape else float(marginal.ppf(q))

        return {p.label: (end(p, low), end(p, high)) for p in self._model.unknowns}

    @np.errstate(all="ignore")
    def logpdf(self, /, **point: Any) -> Any:
        """The joint log-density; pass each unknown by name, as one value or as a stack of them."""
        unknowns = self._model.unknowns
        spaces = {each.name: each.space.at(self._known) for each in unknowns}
        arrays = {name: as_floats(value) for name, value in each_of(unknowns, point).items()}
        outers = {n: a.shape[: max(a.ndim - len(spaces[n].shape), 0)] for n, a in arrays.items()}
        for name in (n for n in arrays if arrays[n].shape != outers[n] + spaces[n].shape):
            raise DataError(f"{name} has the shape {arrays[name].shape}, not {spaces[name].shape}.")
        outer = np.broadcast_shapes(*outers.values())
        stacks = {
            n: s.inward(np.broadcast_to(arrays[n], outer + s.shape).reshape(-1, *s.shape))
            for n, s in spaces.items()
        }
        inside = np.all([spaces[name].holds(stack) for name, stack in stacks.items()], axis=0)
        missing = np.any([np.isnan(stack).any((1, 2)) for stack in stacks.values()], axis=0)
        at = self._values | {
            name: spaces[name].exact(each[inside]) for name, each in stacks.items()
        }
        levels = np.where(missing, np.nan, -np.inf)
        levels[inside] = np.ravel(
            sum(FLOAT.call(f, at) for f in self._formulas.conditionals.values())
        )
        return levels.reshape(outer)[()]

    def pdf(self, /, **point: Any) -> Any:
        return np.exp(self.logpdf(**point))

    @np.errstate(all="ignore")
    def rvs(self, size: Any = None, random_state: Any = None) -> dict[str, Any]:
        """Joint draws of the unknowns. `random_state` is what `np.random.default_rng` takes."""
        outer = () if size is None else tuple(np.atleast_1d(size))
        count, rng, found = prod(outer), np.random.default_rng(random_state), dict[str, Any]()
        for name, formula in self._formulas.conditionals.items():
            space = self._model[name].space
            if set(arguments(formula)).isdisjoint(found):
                draws = self.marginal(name).rvs(count, rng)
            elif sampler := self._formulas.shapes.get(formula):
                draws = space.outward(FLOAT.call(sampler, self._values | found).draws(count, rng))
            else:
                givens = ({n: v[k] for n, v in found.items()} for k in range(count))
                laws = (self._distribution(name, space, formula, self._values | g) for g in givens)
                draws = np.array([each.rvs(None, rng) for each in laws])
            found[name] = space.inward(draws)
        spaces = {each: each.space.at(self._known) for each in self._model.unknowns}
        return {p.label: found[p.name].reshape(outer + s.shape)[()] for p, s in spaces.items()}

    @np.errstate(all="ignore")
    def update(self, more: Any, *, weights: Any = None, nan_policy: str = "raise") -> Posterior:
        """The posterior after these observations too. This one stays as it is."""
        model, options = self._model, {"weights": weights, "nan_policy": nan_policy}
        rows, _ = model.sample(more := as_floats(more), self.constants | options, model.known)
        fresh = model.summarised(rows, self._known)[1]
        both = _merged(model, self._statistics, fresh)
        return Posterior(
            model,
            self._known,
            both,
            _first(self._head, more, rows),
            self.omitted + rows.places.omitted,
        )

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "posterior" beside prior and likelihood, "narrowing", "predictive" or "contour"."""
        from ..plots import posteriors

        return posteriors.plot(self, kind, ax, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self._model, self._known, self._statistics, self._head, self.omitted)

    def __repr__(self) -> str:
        return f"Posterior(params={self.params!r}, n={self.n})"
