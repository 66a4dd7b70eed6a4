"""What a generated module tells the runtime about its family."""

from __future__ import annotations

import linecache
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, update_wrapper
from hashlib import sha256
from importlib import import_module
from numbers import Real
from types import FunctionType, ModuleType
from typing import Any, Generic, TypeVar

import numpy as np

from .arithmetic import FLOAT, Arithmetic, Formula, Values, arguments
from .errors import DataError
from .interval import Interval


class Spelled:
    name: str
    spelling: str

    @property
    def label(self) -> str:
        return self.spelling or self.name


Entry = TypeVar("Entry", bound=Spelled)


@dataclass(frozen=True)
class Parameter(Spelled):
    """A parameter, its domain, and how it follows the data when they become c·x + d.

    It is multiplied by c to the `power`, and moved by d if it `shifts`. `spelling` is its name in
    the family, where Python needs another.
    """

    name: str
    domain: Interval
    power: float = 0
    shifts: bool = False
    periodic: bool = False
    spelling: str = ""

    def wrapped(self, value: Any) -> Any:
        """An angle, brought into its domain; any other value as it is."""
        if not self.periodic:
            return value
        lo, hi = self.domain.lo, self.domain.hi
        turned = np.where(self.domain.contains(value), value, lo + (value - lo) % (hi - lo))
        return np.where(self.domain.contains(turned), turned, lo + hi - turned)


def _nothing() -> Values:
    return {}


@dataclass(frozen=True)
class Conjugate:
    """The formulas of a recognised posterior, in its updated hyperparameters."""

    results: Formula  # → log_mass and moments, each NaN where its formula does not hold
    marginals: Mapping[str, Formula]  # log-densities, by unknown
    conditionals: Mapping[str, Formula] = field(default_factory=dict)  # given the others so far
    standardisers: Mapping[str, Formula] = field(default_factory=dict)  # → their origin and unit
    predictive: Formula | None = None


class Generated:
    """A module's MODEL, which pickles as that module or as its source."""

    log_density: Formula

    def __reduce__(self) -> tuple[Any, ...]:
        scope = self.log_density.__globals__
        if "__source__" in scope:
            return _from_source, (scope["__source__"], "MODEL")
        return _from_module, (scope["__name__"],)


class Parametric(Generated, Generic[Entry]):
    """What the models of numbers and of arrays have in common."""

    parameters: tuple[Entry, ...]
    known: tuple[str, ...]
    log_prior: Formula | None

    @cached_property
    def unknowns(self) -> tuple[Entry, ...]:
        return tuple(each for each in self.parameters if each.name not in self.known)

    @property
    def goal(self) -> str:
        return "posterior" if self.log_prior else "likelihood"

    def __getitem__(self, name: str) -> Entry:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Entry]:
        return {each.name: each for each in self.parameters}


@dataclass(frozen=True, eq=False)
class Model(Parametric[Parameter]):
    """The formulas of one problem. Each is called with the values that it names."""

    name: str
    variable: str
    parameters: tuple[Parameter, ...]
    support: Formula  # parameters → Interval
    log_density: Formula
    gradient: Formula = _nothing  # of log_density, by unknown
    mean_loglik: Formula = _nothing  # unless the model is `tied`
    regular: tuple[str, ...] = ()  # the unknowns that have a standard error
    statistics: Formula = _nothing  # sample, constants → the means that no iteration changes
    solution: Formula = _nothing  # → the unknowns that have formulas
    information: Formula | None = None  # −Hessian in `regular`, unless `equations` has it
    median: bool = False  # a median is among the solutions, so the estimate is on a kink
    known: tuple[str, ...] = ()
    iterated: tuple[str, ...] = ()  # the unknowns that have no formula
    terms: Formula | None = None  # x, iterated → what is averaged anew at each iteration
    equations: Formula | None = None  # → the profile's gradient and Hessian in `iterated`
    reach: Formula | None = None  # constants → where data may lie, if unknowns move the support
    limits: Formula | None = None  # → narrower Intervals for some of the unknowns
    conditions: Mapping[str, Formula] = field(default_factory=dict)  # between the parameters
    walls: Formula | None = None  # gap, x → an unknown, its value that ends the support on x, ln p
    kinks: Formula | None = None  # x → by unknown, its value that puts x on a kink
    breaks: Formula | None = None  # parameters → the x where the density has a kink
    hyper: tuple[str, ...] = ()  # those of `known` that only the prior has
    log_prior: Formula | None = None
    tied: bool = False  # no statistics suffice for the posterior, so it keeps the data
    normalised: bool = False  # the prior is known to have mass 1
    switches: Formula | None = None  # x, parameters → by unknown, where the level is not smooth
    moments: Formula | None = None  # parameters → the mean and the variance of one observation
    update: Formula | None = None  # statistics, constants → the updated hyperparameters
    conjugate: Conjugate | None = None
    corners: Formula = _nothing  # constants → by unknown, where the prior has a kink
    landmarks: Formula = _nothing  # constants → by unknown, where the prior may have a peak
    hessian: Formula | None = None  # x, parameters → that of log_density: its lower half
    censored: bool = False  # its fits take censored observations
    marked: bool = False  # its terms take, after x, whether the observation is an event
    scalable: bool = False  # the family is closed under x → c·x
    unique: bool = False  # a maximum that is found is shown to be the global one

    def extent(self, known: Values) -> Interval:
        """Where data may lie, given the constants, for some value of the unknowns."""
        return FLOAT.call(self.reach or self.support, known) if self.known else self._extent  # type: ignore[no-any-return]

    @cached_property
    def _extent(self) -> Any:
        return FLOAT.call(self.reach or self.support, {})

    @cached_property
    def movable(self) -> bool:
        """Whether the family is closed under x → x + d."""
        return any(each.shifts for each in self.parameters)

    @cached_property
    def needs_units(self) -> bool:
        """Whether a search or its accuracy depends on the origin and the scale of the data."""
        moving = any(self[name].power or self[name].shifts for name in self.iterated)
        return bool(self.terms or self.tied or self.median or moving)

    @cached_property
    def domains(self) -> dict[str, Interval]:
        return {each.name: each.domain for each in self.unknowns}

    @cached_property
    def has_angles(self) -> bool:
        return any(each.periodic for each in self.unknowns)

    @property
    def label(self) -> str:
        """What to call the density whose support is `reach`, which a prior may have narrowed."""
        return f"{self.name} prior predictive" if self.log_prior and self.reach else self.name

    def ranges(self, arithmetic: Arithmetic, values: Values) -> dict[str, Interval]:
        """The range of each unknown, given the statistics and the constants."""
        limits = arithmetic.call(self.limits, values) if self.limits else {}
        return {each.name: limits.get(each.name, each.domain) for each in self.unknowns}

    def accept(self, given: Mapping[str, Any], names: tuple[str, ...] | None = None) -> Values:
        """Check the values of the named parameters, or the density's; key them by Python name."""
        expected = [each for each in self.parameters if names is None or each.name in names]
        wanted = [each for each in expected if names is not None or each.name not in self.hyper]
        for name in given.keys() - {key for each in expected for key in (each.name, each.label)}:
            labels = ", ".join(each.label for each in wanted) or "none"
            raise DataError(f"{name} is not expected here. The values to pass are: {labels}.")
        values = {}
        for each in wanted:
            value = given.get(each.name, given.get(each.label))
            if value is None:
                raise DataError(f"{each.label} has no value. Pass it by name: {each.name}=...")
            number = value[()] if isinstance(value, np.ndarray) else value
            if not (isinstance(number, float | Real) and each.domain.contains(float(number))):
                owner = "prior" if each.name in self.hyper else f"{self.name} family"
                raise DataError(
                    f"{each.label} is {value!r}, but the {owner} needs "
                    f"{each.domain.rule(each.label)}. Pass one such number."
                )
            values[each.name] = np.float64(float(number))
        for rule, holds in self.conditions.items():
            if set(arguments(holds)) <= set(values) and not FLOAT.call(holds, values):
                raise DataError(f"The {self.name} model needs {rule}, but got {dict(given)}.")
        return values


@lru_cache(maxsize=128)
def load(source: str) -> ModuleType:
    """Run generated source as a module whose `.runtime` is this package."""
    name = f"generated_{sha256(source.encode()).hexdigest()[:12]}"
    module = ModuleType(name)
    module.__dict__.update(__package__=__name__.rsplit(".", 2)[0], __source__=source)
    linecache.cache[f"<{name}>"] = (len(source), None, source.splitlines(True), f"<{name}>")
    exec(compile(source, f"<{name}>", "exec"), module.__dict__)
    for public, item in list(vars(module).items()):
        if isinstance(item, FunctionType) and item.__module__ == name and public[0] != "_":
            setattr(module, public, _Portable(item))
    return module


class _Portable:
    """A function of a loaded module, which pickles as its source since no file holds it."""

    def __init__(self, function: Formula) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_source, (self.function.__globals__["__source__"], self.function.__name__)


def _from_source(source: str, name: str) -> Any:
    return getattr(load(source), name)


def _from_module(module: str) -> Any:
    return import_module(module).MODEL
