"""What a generated module tells the runtime about a family with arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ..arithmetic import FLOAT, Formula, Values
from ..errors import DataError
from ..inputs import PLAIN, Places, as_floats, columns, split
from ..model import Parametric, Spelled
from .rows import Rows
from .space import Space


@dataclass(frozen=True)
class Parameter(Spelled):
    """It `shifts` if it moves with the data's origin. `spelling` is its name in the family."""

    name: str
    space: Space
    shifts: bool = False
    spelling: str = ""


@dataclass(frozen=True)
class Conjugate:
    """The formulas of a recognised posterior, in the hyperparameters that `update` gives."""

    update: Formula
    updated: tuple[Parameter, ...]
    log_mass: Formula  # ln ∫ prior × likelihood
    conditionals: Mapping[str, Formula]  # log-densities, each given the unknowns before it
    marginals: Mapping[str, Formula]
    predictive: Formula | None = None
    shapes: Mapping[Formula, Formula] = field(default_factory=dict)  # log-density → its sampler


@dataclass(frozen=True, eq=False)
class Model(Parametric[Parameter]):
    """The formulas of one problem. Each is called with the values that it names."""

    name: str
    variable: str
    support: Space
    parameters: tuple[Parameter, ...]
    log_density: Formula
    mean_loglik: Formula = dict
    scores: Formula = dict  # the gradient of mean_loglik, by unknown
    sizes: Mapping[str, str] = field(default_factory=dict)  # Python's name → the family's
    statistics: Formula = dict  # sample, constants → the means that no iteration changes
    spreads: Mapping[str, str] = field(default_factory=dict)  # a variance → its mean
    terms: Formula | None = None  # x, iterated → what is averaged anew at each iteration
    slopes: Formula | None = None  # x, parameters → the gradient of ln p in the unbounded unknowns
    shape: Formula | None = None  # parameters → a sampler
    solution: Formula | None = None  # → the unknowns that have formulas
    conditions: Mapping[str, Formula] = field(default_factory=dict)  # which those formulas need
    known: tuple[str, ...] = ()
    hyper: tuple[str, ...] = ()  # those of `known` that only the prior has
    iterated: tuple[str, ...] = ()  # the unknowns that have no formula
    unique: bool = False  # a maximum that is found is shown to be the global one
    log_prior: Formula | None = None
    prior_scores: Formula | None = None
    normalised: bool = False  # the prior is known to have mass 1
    conjugate: Conjugate | None = None

    @cached_property
    def own(self) -> tuple[str, ...]:
        """The density's parameters."""
        return tuple(each.name for each in self.parameters if each.name not in self.hyper)

    def fixed(self, rows: Rows, values: Values) -> Values:
        """N, and the statistics that hold no unknown."""
        found = (
            {}
            if self.statistics is dict
            else FLOAT.call(self.statistics, values | {"sample": rows})
        )
        return {**found, "N": np.float64(rows.total)}

    def moving(self, rows: Rows, values: Values) -> Values:
        """The statistics that hold an unknown."""
        terms = self.terms
        return rows.means(lambda x: FLOAT.call(terms, values | {self.variable: x})) if terms else {}

    def outward(self, values: Values, names: Iterable[str]) -> dict[str, Any]:
        """Parameters and sizes under the family's names, with the shapes that callers use."""
        return {
            self.sizes.get(n) or self[n].label: (
                int(values[n]) if n in self.sizes else self[n].space.outward(values[n])
            )
            for n in names
        }

    def accept(
        self,
        given: Mapping[str, Any],
        names: Iterable[str],
        x: Any = None,
        places: Places | None = None,
    ) -> Values:
        """Check the named parameters, and find the sizes from them and from observations `x`."""
        wanted = [self[name] for name in names]
        expected = {key for each in wanted for key in (each.name, each.label)}
        expected |= {*self.sizes, *self.sizes.values()}
        expected |= set(self.hyper) if tuple(names) == self.own else set()
        for name in sorted(set(given) - expected):
            labels = ", ".join(each.label for each in wanted) or "none"
            raise DataError(f"{name} is not expected here. The values to pass are: {labels}.")
        sizes = _Sizes(self, given)
        if x is not None and len(x):
            sizes.learn("Each observation", self.support, x.shape[1:])
            if isinstance(total := self.support.total, str) and total not in sizes.found:
                sizes.found[total] = _common_total(x, places or Places())
        arrays = {
            each: _floats(each, given.get(each.name, given.get(each.label))) for each in wanted
        }
        for each, array in arrays.items():
            sizes.learn(each.label, each.space, array.shape)
        values = sizes.complete()
        return values | {p.name: p.space.at(values).accept(p.label, a) for p, a in arrays.items()}

    def sample(
        self, data: Any, given: Mapping[str, Any], names: Iterable[str]
    ) -> tuple[Rows, Values]:
        """The observations, which `checked` has yet to see, and the named parameters."""
        options, given = split(given, PLAIN, "This call")
        x, rank = as_floats(data), len(self.support.shape)
        if x.shape != (0,) and (x.ndim != rank + 1 or 0 in x.shape[1:]):
            axes = ", ".join(str(self.sizes.get(str(size), size)) for size in self.support.shape)
            labels = " For labels 0 to l − 1, pass np.eye(l)[labels]." * (
                self.support.total == 1 and self.support.interval.integer
            )
            raise DataError(
                f"The data have shape {x.shape}, but the {self.name} family needs (N, {axes}): "
                f"one observation after another along the first axis.{labels}"
            )
        found = columns(x, options)
        values = self.accept(given, names, x := found.x, found.places)
        support = self.support.at(values)
        x = support.inward(x.reshape(len(x), *map(int, support.shape)))
        return Rows(x, found.others.get("weights"), found.places), values

    def checked(self, rows: Rows, values: Values) -> Rows:
        """The sample, if every observation is in the support."""
        support = self.support.at(values)
        if (inside := np.concatenate(rows.each(support.holds))).all():
            return rows.holding(support.exact(rows.x))
        bad = np.flatnonzero(~inside)
        more = f" ({len(bad)} observations are at fault)" if len(bad) > 1 else ""
        fault = support.fault(f"data[{rows.places(bad[0])}]", rows.x[bad[0]])
        advice = "Correct it, or leave it out"
        if "add up" in fault:
            whole = support.interval.integer
            advice = "Give every row the same total" if whole else "Divide each row by its sum"
        raise DataError(f"{fault}{more}. {advice}.")

    def summarised(self, rows: Rows, values: Values) -> tuple[Rows, Values]:
        """The sample, checked, and its fixed statistics."""
        # Where only NaN and ±inf can be at fault, the sums show them.
        lazy = self.support.free and not self.terms
        rows = rows if lazy else self.checked(rows, values)
        fixed = self.fixed(rows, values)
        if all(np.isfinite(each).all() for each in fixed.values()):
            return rows, fixed
        ends = self.support.at(values).interval
        for k, i, _ in np.argwhere(np.isin(self.checked(rows, values).x, (ends.lo, ends.hi)))[:1]:
            raise DataError(
                f"data[{rows.places(k)}, {i}] is {rows.x[k, i, 0]:.15g}, where the {self.name} "
                "density is 0 or infinite. Correct it, or choose another family."
            )
        raise DataError("No float can hold the statistics of these data. Change their units.")


def _common_total(x: Any, places: Places) -> Any:
    """That of every row which has no missing entry."""
    totals = x.sum(1)
    rows = np.flatnonzero(np.isfinite(totals))
    for k in rows[totals[rows] != totals[rows[:1]]][:1]:
        raise DataError(
            f"The entries of data[{places(k)}] add up to {totals[k]:.15g}, not to "
            f"{totals[rows[0]]:.15g} as those of data[{places(rows[0])}] do. Give every row the "
            "same total."
        )
    return totals[rows[0]] if len(rows) else np.float64(1)


def _floats(parameter: Parameter, value: Any) -> Any:
    if value is None:
        raise DataError(f"{parameter.label} has no value. Pass it by name: {parameter.name}=...")
    try:
        return as_floats(value)
    except DataError:
        raise DataError(
            f"{parameter.label} is {value!r:.60}, which is no array of real numbers. Correct it."
        ) from None


class _Sizes:
    """The value of each size, and what first gave it."""

    def __init__(self, model: Model, given: Mapping[str, Any]) -> None:
        self.model, self.found, self.sources = model, dict[str, Any](), dict[str, str]()
        for name, label in model.sizes.items():
            if (size := given.get(name, given.get(label))) is not None:
                if not (isinstance(size, Real) and float(size).is_integer() and float(size) >= 1):
                    raise DataError(f"{label} is {size!r}, but a size is a positive integer.")
                self.found[name], self.sources[name] = np.float64(float(size)), "the call"

    def learn(self, what: str, space: Space, shape: tuple[int, ...]) -> None:
        for size, length in zip(space.shape, shape, strict=False):
            if isinstance(size, str) and size not in self.found and len(shape) == len(space.shape):
                self.found[size] = np.float64(length)
                self.sources[size] = "the data" if what == "Each observation" else what
        if 0 in shape or shape != tuple(self.found.get(str(size), size) for size in space.shape):
            labels = {n: self.model.sizes[n] for n in space.shape if isinstance(n, str)}
            axes = ", ".join(labels.get(str(n), str(n)) for n in space.shape)
            need = f"the shape ({axes}{',' * (len(space.shape) == 1)})" if axes else "one number"
            known = "".join(
                f", and {label} is {self.found[name]:g} by {self.sources[name]}"
                for name, label in labels.items()
                if name in self.found
            )
            raise DataError(f"{what} has the shape {shape}, but the model needs {need}{known}.")

    def complete(self) -> Values:
        for name, label in self.model.sizes.items():
            if name not in self.found:
                raise DataError(
                    f"Nothing here gives the size {label}. Pass it by name: {label}=..."
                )
        return dict(self.found)
