"""A family of distributions: a density, its support, and the domains of its parameters."""

from __future__ import annotations

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import sympy as sp

from ..algebra.arrays.nodes import is_array
from ..runtime.errors import ModelError
from . import sources
from .arrays.vocabulary import checked_size, described
from .domain import Domain, parse_domain, size_of
from .formula import adopt, substitute
from .parameters import by_name, checked_name, declare, reading, reparametrise, sizes_of
from .singular import at_limits
from .vocabulary import named, shown, suggestion

MAX_NAME_LENGTH = 100


@dataclass(frozen=True, init=False, repr=False)
class Family:
    """A density, or a mass function on integers, with the domains of everything in it.

    The density is text, a SymPy expression or a `sympy.stats` variable. Construction checks syntax
    and declarations; mass, sign and identifiability are checked by each derivation.

    >>> waits = Family("rate * exp(-rate*x)", support="positive", params={"rate": "positive"})
    >>> waits(rate="1/tau", name="waits")
    Family('exp(-x/tau)/tau', support='positive', params={'tau': 'positive'}, name='waits')
    """

    density: sp.Expr
    variable: sp.Symbol
    support: Domain
    cdf: sp.Expr | None
    name: str
    _declared: tuple[tuple[sp.Symbol, Domain], ...]

    def __init__(
        self,
        density: object,
        *,
        support: object = None,
        params: Mapping[Any, object] = MappingProxyType({}),
        variable: str | sp.Symbol = "x",
        cdf: object = None,
        name: str = "custom",
    ) -> None:
        variable, domains = checked_name(variable, "variable"), by_name(params)
        if sources.is_random(density):
            density, own_support, own_domains, own_name = sources.read_stats(density, variable)
            support = own_support if support is None else support
            domains |= {key: value for key, value in own_domains.items() if key not in domains}
            name = own_name if name == "custom" else name
        if support is None:
            raise ModelError(
                f"A family needs a support: the values that {variable} can take. "
                "Add, for example, support='positive'."
            )
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH):
            raise ModelError(
                f"A family's name is one line of 1 to {MAX_NAME_LENGTH} characters of text, "
                f"but {shown(name)} is not. Give a name such as 'lindley'."
            )

        declared = declare(domains, variable, support)
        symbols = {s.name: s for s in declared} | sizes_of([support, *declared.values()])
        with reading("The support"):
            domain = parse_domain(support, symbols, variable)
        symbols = {variable: domain.symbol(variable, data=True), **symbols}
        with reading("The density"):
            formula = adopt(density, symbols)
        with reading("The cdf"):
            cdf = None if cdf is None else adopt(cdf, symbols)

        if is_array(formula):
            raise ModelError(
                f"A density is a number, but {shown(formula)} is {described(formula)}. Reduce it "
                "with transpose(a)*b, total(), prod(), trace() or det()."
            )
        if cdf is not None and any(each.shape for each in (domain, *declared.values())):
            raise ModelError("A family with vectors or matrices takes no cdf. Leave it out.")
        used = formula.free_symbols.union(*(d.free_symbols for d in (domain, *declared.values())))
        if unused := [symbol.name for symbol in declared if symbol not in used]:
            raise ModelError(
                f"Every parameter must appear in the density or a domain, but {unused[0]!r} does "
                f"not: the density is {shown(formula)}. Remove it from params, or use it."
            )
        vars(self).update(
            density=formula,
            variable=symbols[variable],
            support=domain,
            cdf=cdf,
            name=name,
            _declared=tuple(declared.items()),
        )

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Family:
        """Read a TOML file with the constructor's keys; the name defaults to the file's stem."""
        with reading(str(path)):
            return cls(**sources.read_toml(path))

    @classmethod
    def from_stats(cls, rv: object, **options: Any) -> Family:
        """Take a `sympy.stats` variable's density and support; options are the constructor's.

        >>> from sympy.stats import Poisson
        >>> Family.from_stats(Poisson("K", sp.Symbol("m", positive=True))).params["m"].ends
        '()'
        """
        if not sources.is_random(rv):
            raise ModelError(
                f"from_stats takes one sympy.stats variable, but has {shown(rv)}. "
                "Give a formula to Family(...) itself."
            )
        return cls(rv, **options)

    @property
    def params(self) -> Mapping[str, Domain]:
        """Each parameter's domain, in the order declared."""
        return MappingProxyType({symbol.name: domain for symbol, domain in self._declared})

    @property
    def symbols(self) -> Mapping[str, sp.Symbol]:
        """Each parameter's symbol, which carries the assumptions of its domain."""
        return MappingProxyType({symbol.name: symbol for symbol, _ in self._declared})

    @property
    def sizes(self) -> Mapping[str, sp.Symbol]:
        """The names in the shapes and totals of its arrays, such as l."""
        return MappingProxyType(sizes_of([self.support, *self.params.values()]))

    @property
    def names(self) -> Mapping[str, sp.Symbol]:
        """The parameters and the sizes: what a formula may mention, beside the variable."""
        return MappingProxyType({**self.symbols, **self.sizes})

    @property
    def has_arrays(self) -> bool:
        return any(domain.shape for domain in (self.support, *self.params.values()))

    def resized(self, sizes: Mapping[sp.Symbol, sp.Expr]) -> Family:
        """The same family with other names, or numbers, for its sizes."""
        support, domains = (
            self.support.subs(sizes),
            {n: d.subs(sizes) for n, d in self.params.items()},
        )
        for size in (size for domain in (support, *domains.values()) for size in domain.shape):
            checked_size(size)
        symbols = {s.name: s for s in declare(domains, self.variable.name, support)}
        symbols |= {name: sizes.get(size, size) for name, size in self.sizes.items()}
        symbols[self.variable.name] = support.symbol(self.variable.name, data=True)
        density = adopt(self.density, symbols)
        return Family(
            density, support=support, params=domains, variable=self.variable, name=self.name
        )

    def __call__(
        self,
        /,
        *positional: object,
        name: str | None = None,
        variable: str | sp.Symbol | None = None,
        params: Mapping[Any, object] = MappingProxyType({}),
        **values: object,
    ) -> Family:
        """Put numbers, new names or formulas in place of parameters, all at once.

        A new name inherits its domain, through a monotone formula too; `params` states the rest.
        """
        known = ", ".join(self.symbols) or "none"
        if positional:
            raise ModelError(
                f"The {self.name} family takes its parameters ({known}) by name, but "
                f"{shown(positional[0])} has none. Write parameter=value."
            )
        if sizes := {
            self.sizes[key]: size_of(values.pop(key)) for key in self.sizes if key in values
        }:
            return self.resized(sizes)(name=name, variable=variable, params=params, **values)
        replaced = {}
        for key, value in values.items():
            symbol = named(key, self.symbols)
            if symbol is None:
                advice = suggestion(key, self.symbols) or " Use one of those."
                raise ModelError(
                    f"The {self.name} family has no parameter {key!r}; it has: {known}.{advice}"
                )
            if symbol in replaced:
                raise ModelError(f"{symbol} is given twice, also as {key!r}. Give it once.")
            replaced[symbol] = value
        variable = checked_name(self.variable if variable is None else variable, "variable")
        declared, image = reparametrise(
            dict(self._declared), replaced, by_name(params), variable, self.support
        )
        support = self.support.subs(image)
        image[self.variable] = (
            support.symbol(variable, data=True) if support.shape else sp.Symbol(variable, real=True)
        )
        return Family(
            substitute(at_limits(self.density, image), image),
            support=support,
            params=declared,
            variable=variable,
            cdf=None if self.cdf is None else substitute(at_limits(self.cdf, image), image),
            name=self.name if name is None else name,
        )

    def redeclared(self, declared: Mapping[sp.Symbol, Domain], support: object = None) -> Family:
        """The same density over other domains, which may name parameters that it does not use."""
        support = self.support if support is None else support
        symbols = {s.name: s for s in declared} | sizes_of([support, *declared.values()])
        with reading("The support"):
            support = parse_domain(support, symbols, self.variable.name)
        variable = support.symbol(self.variable.name, data=True)
        symbols[variable.name], family = variable, copy(self)
        vars(family).update(
            density=adopt(self.density, symbols),
            variable=variable,
            support=support,
            cdf=None if self.cdf is None else adopt(self.cdf, symbols),
            _declared=tuple(declared.items()),
        )
        return family

    def with_density(self, density: sp.Expr) -> Family:
        """The same space, with a density that is written in its symbols already."""
        vars(family := copy(self)).update(density=density, cdf=None)
        return family

    def __repr__(self) -> str:
        options = {
            "support": str(self.support),
            "params": {name: str(domain) for name, domain in self.params.items()},
            "variable": None if self.variable.name == "x" else self.variable.name,
            "cdf": None if self.cdf is None else str(self.cdf),
            "name": self.name,
        }
        listed = ", ".join(f"{key}={value!r}" for key, value in options.items() if value)
        return f"Family({str(self.density)!r}, {listed})"
