"""A prior over some of a family's parameters, and the one space that both then live on."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.features import completed
from ..algebra.arrays.veil import logarithm
from ..algebra.features import angle_sum
from ..algebra.signs import Signs
from ..runtime.errors import ModelError
from .domain import Domain
from .family import Family
from .formula import adopt
from .parameters import declare
from .space import in_ranges, signs_of

_SIDES = (("lo", 1), ("hi", -1))


@dataclass(frozen=True)
class Factor:
    """One factor of a prior: a function of the unknowns in `supports`, and of `params`.

    `origin` is "given" for a Family, which is then the `source`; or "formula", "flat", "jeffreys"
    or "conjugate". One that is `normalised` has mass 1 over its supports.
    """

    density: Expr
    supports: Mapping[str, Domain]
    params: Mapping[str, Domain]
    origin: str
    normalised: bool = False
    source: Family | None = None

    @staticmethod
    def of(name: str, family: Family, origin: str = "given") -> Factor:
        """The family as the prior of this unknown, whatever its own variable is called."""
        if name in family.params:
            raise ModelError(
                f"The prior of {name} has a parameter that is itself called {name}. Rename that "
                f"one, as in families.{family.name}({name}='{name}_0')."
            )
        family = family if family.variable.name == name else family(variable=name)
        return Factor(
            family.density, {name: family.support}, dict(family.params), origin, True, family
        )


@dataclass(frozen=True)
class Prior:
    """`family` is the `likelihood` on the prior's support, with the hyperparameters declared.

    The factors are in its symbols. The prior had to be cut to the domains of the `restricted`.
    """

    likelihood: Family
    family: Family
    factors: tuple[Factor, ...]
    restricted: tuple[str, ...]

    @property
    def unknowns(self) -> tuple[Symbol, ...]:
        names = {name for factor in self.factors for name in factor.supports}
        return tuple(symbol for name, symbol in self.family.symbols.items() if name in names)

    @property
    def hyperparameters(self) -> tuple[Symbol, ...]:
        return tuple(s for n, s in self.family.symbols.items() if n not in self.likelihood.params)

    @property
    def normalised(self) -> bool:
        return not self.restricted and all(factor.normalised for factor in self.factors)

    @property
    def density(self) -> Expr:
        return sp.Mul(*(factor.density for factor in self.factors))

    @cached_property
    def log_density(self) -> Expr:
        """Its logarithm, as a sum. Angles are split, so that they add up with the likelihood's."""
        signs = signs_of(self.family)
        total = sp.Add(*(logarithm(f.density, signs) for f in self.factors))
        for unknown in self.unknowns:
            total = completed(total, unknown, signs)

        def split(e: Expr) -> Expr:
            parts = angle_sum(e.func, *e.args[0].as_independent(*self.unknowns, as_Add=True))
            return sp.Add(*(feature * coefficient for feature, coefficient in parts.items()))

        return total.replace(lambda e: isinstance(e, sp.sin | sp.cos), split)


def join(likelihood: Family, factors: Sequence[Factor]) -> Prior:
    """Put a likelihood and a prior on one space. One name is one symbol, wherever it appears."""
    supports = {name: domain for each in factors for name, domain in each.supports.items()}
    for name in (name for name, support in supports.items() if support.rules):
        raise ModelError(
            f"Which end the prior of {name} has, in {supports[name]}, depends on its "
            "hyperparameters. Put numbers in their place, or fix their signs with params=."
        )
    declared = dict(likelihood.params)
    for factor in factors:
        for name, domain in factor.params.items():
            if name == likelihood.variable.name:
                raise ModelError(
                    f"The prior has a parameter called {name}, as the data are. Rename it."
                )
            if name not in supports:
                declared[name] = _common(declared.setdefault(name, domain), domain, name, declared)
    restricted = []
    for name, support in supports.items():
        if support.shape or declared[name].shape:
            declared[name] = _common(declared[name], support, name, declared)
            continue
        if is_angle(likelihood, name):
            declared[name] = support
            continue
        _make_room(declared[name], support, declared, supports)
        declared[name] = _narrowed(declared[name], support, name, declared)
        if any(str(getattr(declared[name], s)) != str(getattr(support, s)) for s, _ in _SIDES):
            restricted.append(name)
    _check_mentions(factors, declared, restricted)

    family = likelihood.redeclared(declare(declared, likelihood.variable.name, likelihood.support))
    bound = tuple(replace(each, density=adopt(each.density, family.names)) for each in factors)
    return Prior(
        likelihood,
        family,
        bound,
        tuple(dict.fromkeys(restricted + _hemmed(likelihood, family, supports))),
    )


def _hemmed(likelihood: Family, family: Family, unknowns: Collection[str]) -> list[str]:
    """The unknowns in conditions of the likelihood, such as a < b, that the prior may break."""
    signs, support = Signs(signs_of(family).ranges), likelihood.support
    gaps = [] if (width := support.hi - support.lo).has(sp.oo) else [width]
    for name, domain in likelihood.params.items():
        gaps += domain.gaps(likelihood.symbols[name]) if domain.free_symbols else []
    doubtful = [gap for gap in gaps if signs(adopt(gap, family.names)) != 1]
    return [
        name for name in unknowns if any(name in map(str, gap.free_symbols) for gap in doubtful)
    ]


def is_angle(family: Family, name: str) -> bool:
    """Whether the parameter comes full circle over its domain, so that any other turn serves."""
    if name not in family.params:
        return False
    symbol, domain = family.symbols[name], family.params[name]
    turn = domain.hi - domain.lo
    shared = in_ranges(family)
    return bool(
        turn.is_number
        and turn.has(sp.pi)
        and symbol not in shared
        and family.density.xreplace({symbol: symbol + turn}) == family.density
    )


def _inward(outer: Domain, inner: Domain, side: str, known: Mapping[str, Domain]) -> int | None:
    """1 if that end of `inner` is inside `outer`, 0 if the ends are one, −1 if it is beyond."""
    a, b = getattr(outer, side), getattr(inner, side)
    if a.is_infinite or b.is_infinite:
        return int(bool(a.is_infinite)) - int(bool(b.is_infinite))
    ends = [end for d in (outer, inner, *known.values()) for end in d.free_symbols]
    symbols = {end.name: end for end in ends} | {name: Symbol(name, real=True) for name in known}
    ranges = {
        symbols[name]: tuple(e if e.is_infinite else adopt(e, symbols) for e in (d.lo, d.hi))
        for name, d in known.items()
    }
    return Signs(ranges)(dict(_SIDES)[side] * (adopt(b, symbols) - adopt(a, symbols)))


def _common(first: Domain, second: Domain, name: str, known: Mapping[str, Domain]) -> Domain:
    """The values in both domains."""
    if (first.shape or second.shape) and first != second:
        raise ModelError(
            f"{name} is declared both in {first} and in {second}. Give an array one domain, "
            "and a prior on that, such as multivariate_normal for a vector."
        )
    result = replace(first, integer=first.integer or second.integer)
    for side, _ in _SIDES:
        closed = f"{side}_closed"
        if (order := _inward(first, second, side, known)) is None:
            raise ModelError(
                f"{name} is declared both in {first} and in {second}, and neither is seen to lie "
                "within the other. Narrow the domains of the parameters in their ends."
            )
        if order == 1:
            result = replace(
                result, **{side: getattr(second, side), closed: getattr(second, closed)}
            )
        elif order == 0:
            result = replace(result, **{closed: getattr(first, closed) and getattr(second, closed)})
    if (result.hi - result.lo).is_extended_nonpositive:
        raise ModelError(
            f"{name} is declared both in {first} and in {second}, which do not overlap. "
            "Correct one of them."
        )
    if result.integer:
        result = replace(
            result, lo=_whole(result, "lo", first, second), hi=_whole(result, "hi", first, second)
        )
    return result


def _whole(domain: Domain, side: str, *origins: Domain) -> Expr:
    """That end as an integer that every one of the original domains holds."""
    end, step = getattr(domain, side), dict(_SIDES)[side]
    if end.is_infinite or not end.is_number:
        return end
    end = sp.ceiling(end) if step == 1 else sp.floor(end)
    return end + step if any(each.contains(end) is False for each in origins) else end


def _make_room(
    domain: Domain, support: Domain, declared: dict[str, Domain], unknowns: Mapping[str, Domain]
) -> None:
    """Keep a hyperparameter that is an end of the prior within the unknown's own domain."""
    for side, _ in _SIDES:
        end = getattr(support, side)
        if end.is_Symbol and end.name not in unknowns and not domain.free_symbols:
            closure = replace(domain, lo_closed=True, hi_closed=True, integer=False)
            declared[end.name] = _common(declared[end.name], closure, end.name, declared)


def _narrowed(domain: Domain, support: Domain, name: str, known: Mapping[str, Domain]) -> Domain:
    """Whether a density's support has its ends changes nothing, so the likelihood decides that."""
    if domain.integer and not support.integer:
        raise ModelError(
            f"{name} is an integer, but its prior is a density on {support}. "
            "Give it a prior on an integer range."
        )
    return _common(domain, replace(support, lo_closed=True, hi_closed=True), name, known)


def _check_mentions(
    factors: Sequence[Factor], declared: Mapping[str, Domain], cut: Collection[str]
) -> None:
    """A prior may mention other unknowns, if it holds for all their values and makes no circle."""
    unknowns = {name for factor in factors for name in factor.supports}
    pending = list(factors)
    for factor in factors:
        for name in sorted(unknowns & set(factor.params)):
            for own in (own for own in factor.supports if own in cut):
                raise ModelError(
                    f"The prior of {own} reaches beyond its domain, and the share that would be "
                    f"cut off depends on {name}. Give it a prior within {declared[own]}."
                )
            sides = (_inward(factor.params[name], declared[name], s, declared) for s, _ in _SIDES)
            if not all(order in (0, 1) for order in sides):
                raise ModelError(
                    f"The prior of {', '.join(factor.supports)} needs {name} in "
                    f"{factor.params[name]}, but {name} ranges over {declared[name]}. "
                    "Make the two agree."
                )
    while pending:
        waiting = {name for factor in pending for name in factor.supports}
        ready = [factor for factor in pending if not waiting & set(factor.params)]
        if not ready:
            raise ModelError(
                f"The priors of {' and '.join(sorted(waiting))} mention each other, so they make "
                "no joint density. Write one of them without the others."
            )
        pending = [factor for factor in pending if factor not in ready]
