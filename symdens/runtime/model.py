"""What a generated module tells the runtime about its family."""

from __future__ import annotations

import linecache
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, update_wrapper
from hashlib import sha256
from importlib import import_module
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Formula, Values
from .errors import DataError
from .interval import Interval


@dataclass(frozen=True)
class Parameter:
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

    @property
    def label(self) -> str:
        return self.spelling or self.name


def _nothing() -> Values:
    return {}


@dataclass(frozen=True, eq=False)
class Model:
    """The formulas of one estimation problem. Each is called with the values that it names."""

    name: str
    variable: str
    parameters: tuple[Parameter, ...]
    support: Formula  # parameters → Interval
    log_density: Formula
    gradient: Formula  # of log_density, by unknown
    mean_loglik: Formula
    regular: tuple[str, ...]  # the unknowns that have a standard error
    statistics: Formula = _nothing  # sample, constants → the means that no iteration changes
    solution: Formula = _nothing  # → the unknowns that have formulas
    information: Formula | None = None  # −Hessian in `regular`, unless `equations` has it
    median: bool = False  # a median is among the solutions, so the estimate is on a kink
    known: tuple[str, ...] = ()
    iterated: tuple[str, ...] = ()  # the unknowns that have no formula
    terms: Formula | None = None  # x, iterated → what is averaged anew at each iteration
    equations: Formula | None = None  # → the profile's gradient and Hessian in `iterated`
    reach: Formula | None = None  # constants → where data may lie, if unknowns move the support
    limits: Formula | None = None  # → narrower Intervals for some of `iterated`
    allowed: Formula | None = None  # parameters → conditions between them, by their text
    kinks: Formula | None = None  # x → by unknown, its value that puts x on a kink
    breaks: Formula | None = None  # parameters → the x where the density has a kink
    scalable: bool = False  # the family is closed under x → c·x
    unique: bool = False  # a maximum that is found is shown to be the global one

    @cached_property
    def unknowns(self) -> tuple[Parameter, ...]:
        return tuple(each for each in self.parameters if each.name not in self.known)

    def __getitem__(self, name: str) -> Parameter:
        return next(each for each in self.parameters if each.name == name)

    def __reduce__(self) -> tuple[Any, ...]:
        scope = self.log_density.__globals__
        if "__source__" in scope:
            return _from_source, (scope["__source__"], "MODEL")
        return _from_module, (scope["__name__"],)

    def accept(self, given: Mapping[str, Any], names: tuple[str, ...] | None = None) -> Values:
        """Check the values of the named parameters, or of all, and key them by Python name."""
        wanted = [each for each in self.parameters if names is None or each.name in names]
        labels = ", ".join(each.label for each in wanted) or "none"
        for name in set(given) - {key for each in wanted for key in (each.name, each.label)}:
            raise DataError(f"{name} is not expected here. The values to pass are: {labels}.")
        values = {}
        for each in wanted:
            value = given.get(each.name, given.get(each.label))
            if value is None:
                raise DataError(f"{each.label} has no value. Pass it by name: {each.name}=...")
            number = value[()] if isinstance(value, np.ndarray) else value
            if not (isinstance(number, Real) and each.domain.contains(float(number))):
                raise DataError(
                    f"{each.label} is {value!r}, but the {self.name} family needs "
                    f"{each.domain.rule(each.label)}. Pass one such number."
                )
            values[each.name] = np.float64(float(number))
        if self.allowed and names is None:
            for rule, holds in FLOAT.call(self.allowed, values).items():
                if not holds:
                    raise DataError(f"The {self.name} family needs {rule}, but got {dict(given)}.")
        return values


@lru_cache(maxsize=128)
def load(source: str) -> ModuleType:
    """Run generated source as a module whose `.runtime` is this package."""
    name = f"generated_{sha256(source.encode()).hexdigest()[:12]}"
    module = ModuleType(name)
    module.__dict__.update(__package__=__name__.rsplit(".", 2)[0], __source__=source)
    linecache.cache[f"<{name}>"] = (len(source), None, source.splitlines(True), f"<{name}>")
    exec(compile(source, f"<{name}>", "exec"), module.__dict__)
    for public in ("fit", "logpdf", "loglik", "score", "distribution", "rvs"):
        setattr(module, public, _Portable(getattr(module, public)))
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
