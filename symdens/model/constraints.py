"""Read a maximum-entropy problem: a support, the means of some features, and a base measure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Trace, Transpose, is_array, is_column, shape_of
from ..runtime.errors import ModelError
from .domain import WORDS, Domain, parse_domain, sizes_in
from .family import Family
from .formula import adopt, names_in
from .inequalities import is_inequality
from .parameters import by_name, checked_name, declare, reading, sizes_of
from .space import centres, signs_of
from .vocabulary import shown

MAX_CONSTRAINTS = 24


@dataclass(frozen=True)
class Constraint:
    """The mean of `feature` is `mean`, a symbol. That is a constant, or stands for `value`."""

    feature: Expr
    mean: Symbol
    value: Expr
    multiplier: Symbol

    @property
    def term(self) -> Expr:
        """The multiplier times the feature, as a number."""
        return paired(self.multiplier, self.feature)


@dataclass(frozen=True)
class Constraints:
    """`family` has the density base·exp(λ₀ − 1 + Σ λⱼfⱼ), in all the problem's symbols."""

    family: Family
    each: tuple[Constraint, ...]
    base: Expr
    first: Symbol  # λ₀, the multiplier of the mass
    constants: tuple[Symbol, ...]

    @property
    def multipliers(self) -> tuple[Symbol, ...]:
        return self.first, *(each.multiplier for each in self.each)

    @property
    def exponent(self) -> Expr:
        """Σ λⱼfⱼ."""
        return sp.Add(*(each.term for each in self.each))

    @property
    def values(self) -> dict[Symbol, Expr]:
        return {each.mean: each.value for each in self.each if each.mean != each.value}

    @property
    def fixed(self) -> list[Symbol]:
        """The constants that `fit` needs beside data."""
        used = sp.Tuple(self.base, *(each.feature for each in self.each)).free_symbols
        used = (used | self.family.support.free_symbols) - {each.mean for each in self.each}
        return [symbol for symbol in self.constants if symbol in used]

    def sampled(self, each: Constraint) -> set[Symbol]:
        """The constants of a mean that data would stand in for."""
        return set(each.value.free_symbols) - {*self.fixed, *self.family.sizes.values()}

    @property
    def landmarks(self) -> list[Expr]:
        """Where a function inside a feature or the base may have a narrow peak."""
        x, signs = self.family.variable, signs_of(self.family)
        parts = [self.base, *(each.feature for each in self.each)]
        inner = sp.Tuple(*parts).atoms(sp.exp, sp.cosh, sp.tanh, sp.atan, sp.Pow)
        inner = (e for e in inner if not (e.is_Pow and e.exp.is_positive) and e.has(x))
        return sorted(
            {*(p for e in inner for p in centres(e, x, self.family.support, signs))}, key=str
        )


def paired(multiplier: Expr, value: Expr) -> Expr:
    if not is_array(value):
        return multiplier * value
    return Trace((Transpose(multiplier) if is_column(value) else multiplier) * value)


def read(
    support: object,
    constraints: object,
    base: object,
    params: Mapping[str, object],
    variable: str,
    name: str,
) -> Constraints:
    """Every name but the variable's is a constant: a real number, unless `params` says more."""
    variable, pairs = checked_name(variable, "variable"), _pairs(constraints)
    domains = by_name(params)
    if isinstance(base, Family):
        domains = dict(base.params) | domains
        base = base(variable=variable).density
    sizes = sizes_of([support, *domains.values()])
    parts = [*(ends := _names_in_support(support)), *names_in(base)]
    parts += [found for pair in pairs for side in pair for found in names_in(side)]
    unknown = [n for n in dict.fromkeys(parts) if n not in (variable, *sizes, *domains)]
    for key in sorted(set(by_name(params)) - {*parts, *sizes}):
        raise ModelError(f"params has {key}, which the problem does not mention. Remove it.")
    whole = ends if isinstance(support, str) and re.search(r"\.\.|…", support) else ()
    words = {checked_name(n, "constant"): "integer" if n in whole else "real" for n in unknown}
    domains = {key: WORDS[word] for key, word in words.items()} | domains
    taken = {variable, *sizes, *domains}

    def fresh(stem: str) -> str:
        found = next(n for i in count() if (n := stem + "_" * i * 2) not in taken)
        taken.add(found)
        return found

    def setting() -> Family:
        start = Family("1", support="real", variable=variable, name=name)
        return start.redeclared(declare(domains, variable, support, most=None), support=support)

    def formula(text: object, what: str) -> Expr:
        family = setting()
        with reading(what):
            return adopt(text, {**family.names, variable: family.variable})

    rows: list[tuple[object, str, object, str]] = []
    for j, (text, given) in enumerate(pairs, 1):
        domain = _domain_of(formula(text, f"Feature {j}"))
        bare = isinstance(given, str | Symbol) and str(given).strip() in unknown + list(params)
        own = bare and str(given).strip() not in [row[1] for row in rows]
        mean = str(given).strip() if own else fresh(f"m_{j}")
        domains[mean] = domains[mean] if mean in params else domain
        multiplier = fresh(f"{'Lambda' if domain.definite else 'lambda'}_{j}")
        domains[multiplier] = domain
        rows.append((text, mean, mean if given is None else given, multiplier))
    domains[first := fresh("lambda_0" if pairs else "lambda")] = WORDS["real"]

    family = setting()
    if family.support.rules:
        raise ModelError(
            f"Which end {family.support} has depends on its constants. Put numbers in their "
            "place, or fix their signs with params=."
        )
    symbols, x = family.symbols, family.variable
    found = []
    for j, (text, mean, given, multiplier) in enumerate(rows, 1):
        feature, value = formula(text, f"Feature {j}"), formula(given, f"The mean of {shown(text)}")
        if value.has(x) or (shape_of(value) != shape_of(feature) and value != 0):
            raise ModelError(
                f"The mean of {shown(feature)} is given as {shown(value)}, but has to be free of "
                f"{x}, and of the feature's shape. Give a number, or a name for `fit` to take."
            )
        if feature.free_symbols and not feature.has(x):
            raise ModelError(
                f"The feature {shown(feature)} does not depend on {x}. Write it in {x}, or name "
                "the variable."
            )
        found.append(Constraint(feature, symbols[mean], value, symbols[multiplier]))
    measure = formula(1 if base is None else base, "The base measure")
    if measure.is_nonpositive:
        raise ModelError(f"The base measure is {shown(measure)}, but has to be positive somewhere.")
    hidden = {first, *(row[3] for row in rows), *(c.mean.name for c in found if c.mean != c.value)}
    constants = tuple(symbol for key, symbol in symbols.items() if key not in hidden)
    problem = Constraints(family, tuple(found), measure, symbols[first], constants)
    density = measure * sp.exp(problem.first - 1 + problem.exponent)
    return replace(problem, family=family.with_density(density))


def _pairs(constraints: object) -> list[tuple[object, object]]:
    """Features without values take them from data, or by the names m_1, m_2 and so on."""
    pairs: list[tuple[object, ...]]
    if isinstance(constraints, Mapping):
        pairs = list(constraints.items())
    elif isinstance(constraints, str | Expr) or not isinstance(constraints, Iterable):
        pairs = [(constraints, None)]
    else:
        pairs = [tuple(c) if isinstance(c, tuple | list) else (c, None) for c in constraints]
    if len(pairs) > MAX_CONSTRAINTS or any(len(pair) != 2 for pair in pairs):
        raise ModelError(
            f"The constraints map at most {MAX_CONSTRAINTS} features to their means, as in "
            f"{{'x': 0, 'x^2': 'v'}}, but are {shown(constraints)}."
        )
    return [(feature, value) for feature, value in pairs]


def _names_in_support(support: object) -> list[str]:
    if not isinstance(support, str) or is_inequality(support):
        return names_in(support)
    if sizes_in(support) or not re.search(r"[,.…]", support):
        parse_domain(support, {})
        return []
    return names_in(re.sub(r"[\[\]…]|\.\.+", " , ", support))


def _domain_of(feature: Expr) -> Domain:
    """Where the mean of a feature lies: among numbers, vectors or positive definite matrices."""
    rows, columns = shape_of(feature)
    if not is_array(feature):
        return WORDS["real"]
    if columns not in (1, rows):
        raise ModelError(f"The feature {shown(feature)} is no number, vector or square matrix.")
    return replace(
        WORDS["real"], shape=(rows,) if columns == 1 else (rows, rows), definite=columns != 1
    )
