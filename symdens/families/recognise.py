"""Recognise a density from its logarithm, by matching features against the catalogue's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, expand_logs, log_of
from ..algebra.features import ONE, Parts, exponentiated, features
from ..algebra.forms import factored, length
from ..algebra.roots import isolate
from ..algebra.signs import Signs
from ..model.domain import Domain
from ..model.family import Family
from ..model.space import domains, signs_of
from ..model.weighing import log_density
from ..record.inference import Named
from . import _with_plain_ends, get

T = sp.Dummy("t", real=True)
POSITIVE_T = sp.Dummy("t", positive=True)
_OURS = sp.Dummy("value")
Equations = list[tuple[Expr, Expr]]  # in the family's parameters, and what that has to equal


@dataclass(frozen=True)
class Match:
    """`change`, a monotone function of the variable, has this family with these `values`.

    That holds where each of `needs` is positive. `cut` is the range of the change, if that is less
    than the family's support. `log_mass` is ln ∫ exp(kernel), unless the cut leaves no formula.
    """

    family: Family
    change: Expr
    jacobian: Expr
    values: Mapping[str, Expr]
    needs: tuple[Expr, ...]
    cut: Domain | None
    log_mass: Expr | None = None

    def at(self, e: Expr, x: Expr) -> Expr:
        symbols = {self.family.symbols[name]: value for name, value in self.values.items()}
        moved = e.xreplace({**symbols, self.family.variable: x})
        return moved.replace(lambda part: part.is_Add, _over_one)

    @property
    def named(self) -> Named:
        return Named(self.family.name, self.change, self.values, bool(self.cut))

    @property
    def share(self) -> Expr | None:
        """The family's mass within the cut."""
        cdf, support = self.family.cdf, self.family.support
        if self.cut is None or cdf is None or support.integer:
            return ONE if self.cut is None else None
        below, above = (
            whole if self.at(own, T) == end else self.at(cdf, end)
            for own, end, whole in ((support.lo, self.cut.lo, 0), (support.hi, self.cut.hi, 1))
        )
        return above - below

    @property
    def density(self) -> Expr:
        """In the variable itself; only proportional to it if there is no `share`."""
        return self.at(self.family.density, self.change) * self.jacobian / (self.share or ONE)

    def log_density(self, signs: Signs) -> Expr:
        logs = self.at(log_density(self.family), self.change)
        return expand_logs(logs + sp.log(self.jacobian) - sp.log(self.share or ONE), signs)


def _over_one(e: Expr) -> Expr:
    """1/(b + 1) for 1 − b/(b + 1), which would cancel."""
    return min(factored(e), e, key=length) if e.as_coeff_Add()[0] == 1 else e


@dataclass(frozen=True)
class _Template:
    """A catalogue entry, in symbols that no user's can clash with."""

    family: Family
    symbols: Mapping[str, Symbol]
    support: Domain
    parts: Parts
    signs: Signs


def recognise(
    kernel: Expr, variable: Symbol, domain: Domain, signs: Signs, cut: bool = True
) -> Match | None:
    """The family whose density is proportional to exp(kernel) over the domain.

    A whole family goes before one that is `cut`, and the variable itself before a function of it.

    >>> s = sp.Symbol("s", positive=True)
    >>> match = recognise(-7 * sp.log(s) - 2 / s**2, s, Domain(0, oo), Signs({}))
    >>> match.family.name, match.change, match.values
    ('inverse_gamma', s**2, {'alpha': 3, 'beta': 2})
    """
    if (domain.lo, domain.hi, domain.integer) == (0, 1, True):  # on two points, anything is a line
        low, high = (
            exponentiated(kernel.xreplace({variable: end}), signs) for end in (0 * ONE, ONE)
        )
        kernel = sp.log(low) + variable * sp.log(high / low)
    elif domain.integer and any(e.has(variable) for e in kernel.atoms(sp.Piecewise, sp.sign)):
        return None  # signs are judged between the ends, but here an end has mass
    fallback = None
    for change, jacobian, rewritten, reach, local in _changes(kernel, variable, domain, signs):
        found = [
            match
            for name in _candidates(reach)
            if (template := _template(name))
            for match in _matches(template, rewritten, reach, local)
        ]
        for match in sorted(found, key=lambda m: (m.cut is not None, len(m.needs)))[:1]:
            match = _weighed(replace(match, change=change, jacobian=jacobian), rewritten, local)
            if match.cut is None:
                return match
            fallback = fallback or match
    return fallback if cut else None


def _changes(
    kernel: Expr, v: Symbol, domain: Domain, signs: Signs
) -> Iterator[tuple[Expr, Expr, Parts, Domain, Signs]]:
    """Monotone functions of v that its features suggest, and the kernel in terms of each."""
    here = signs.within({v: (domain.lo, domain.hi)})

    def rewritten(change: Expr) -> Iterator[tuple[Expr, Expr, Parts, Domain, Signs]]:
        direction = here(slope := derivative(change, v))
        t = POSITIVE_T if here(change) == 1 else T
        if not direction or (inverse := isolate(change, t, v, here)) is None:
            return
        ends = [factored(change.subs(v, end)) for end in (domain.lo, domain.hi)][::direction]
        ends = [side * oo if e is sp.zoo else e for e, side in zip(ends, (-1, 1), strict=True)]
        if any(e.has(sp.nan, sp.zoo) or (e.has(oo, -oo) and not e.is_number) for e in ends):
            return
        local = signs.within({t: (ends[0], ends[1])})
        stretch = log_of(factored(direction * derivative(inverse, t)), local)
        parts = features(kernel.xreplace({v: inverse}) + stretch, t, local)
        parts = {feature.xreplace({t: T}): c for feature, c in parts.items()}
        reach = replace(domain, lo=ends[0], hi=ends[1])
        yield _over_one(change), direction * slope, parts, reach, local

    yield from (itself := list(rewritten(v)))
    lo, hi = domain.lo, domain.hi
    ends = [gap for gap in (v - lo, hi - v) if not gap.has(oo)]
    if domain.integer or not itself:
        yield from (found for end in ends if itself and end != v for found in rewritten(end))
        return
    if not ends and (parts := _as_power_of_distance(kernel, v)):
        yield v, ONE, parts, *itself[0][3:]
    changes = [(v - lo) / (hi - lo)] if not (lo.is_infinite or hi.is_infinite) else []
    for feature in sorted(itself[0][2], key=sp.default_sort_key):
        feature = feature.xreplace({T: v})
        base, exponent = feature.as_base_exp()
        if isinstance(feature, sp.log):
            u = feature.args[0]
            changes += [u, 1 - 1 / u] if u != v else []
        elif exponent.could_extract_minus_sign():
            changes.append(base**-exponent)
        changes.append(feature)
    logs = (f.args[0].xreplace({T: v}) for f in sp.ordered(itself[0][2]) if isinstance(f, sp.log))
    inner = [u.as_independent(v)[1].as_independent(v, as_Add=False)[1] for u in logs if u.is_Add]
    for change in dict.fromkeys([*changes, *ends, *inner]):
        if change != v and change.has(v):
            yield from rewritten(change)


def _as_power_of_distance(kernel: Expr, v: Symbol) -> Parts | None:
    """The parts of c·|v − a|ᵖ + constant, which `features` would multiply out for a whole p."""
    constant, term = kernel.as_independent(v, as_Add=True)
    weight, moving = term.as_independent(v, as_Add=False)
    centres, power, signed = set(), sp.S.Zero, sp.S.Zero
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(moving)):
        line = (base.args[0] if isinstance(base, sp.Abs) else base).as_poly(v)
        if line is None or line.degree() != 1 or exponent.has(v):
            return None
        centres.add(factored(-line.TC() / line.LC()))
        weight *= (abs(line.LC()) if isinstance(base, sp.Abs) else line.LC()) ** exponent
        power, signed = power + exponent, signed + (0 if isinstance(base, sp.Abs) else exponent)
    if len(centres) != 1 or not signed.is_even:
        return None
    return {ONE: constant, sp.Pow(sp.Abs(T - centres.pop()), power, evaluate=False): weight}


def _candidates(domain: Domain) -> list[str]:
    """In the catalogue's order, but with Erlang's after the gamma: real parameters say more."""
    found = [name for name in _with_plain_ends() if not get(name).has_arrays]
    found = [name for name in found if get(name).support.integer == domain.integer]
    return sorted(found, key=lambda name: any(d.integer for d in get(name).params.values()))


@cache
def _template(name: str) -> _Template | None:
    """None if a parameter is tied up in a feature, as Weibull's shape is."""
    family = get(name)
    own = {key: sp.Dummy(key, **domain.assumptions) for key, domain in family.params.items()}
    t = POSITIVE_T if family.support.lo.is_nonnegative else T
    renamed = {family.symbols[key]: own[key] for key in own} | {family.variable: t}
    known = signs_of(family)
    signs = Signs(
        {
            renamed[s]: (lo.xreplace(renamed), hi.xreplace(renamed))
            for s, (lo, hi) in known.ranges.items()
        },
        [fact.xreplace(renamed) for fact in known.facts],
    )
    parts = features(log_density(family).xreplace(renamed), t, signs)
    parts = {feature.xreplace({t: T}): c for feature, c in parts.items()}
    if any(_shape(feature)[0].has(*own.values()) for feature in parts):
        return None
    lo, hi = (end.xreplace(renamed) for end in (family.support.lo, family.support.hi))
    return _Template(family, own, replace(family.support, lo=lo, hi=hi), parts, signs)


def _shape(feature: Expr) -> tuple[Expr, list[Expr]]:
    """What equal features share, and the polynomial's coefficients in which they may differ."""
    if isinstance(feature, sp.log | sp.loggamma | sp.Abs) and (p := feature.args[0].as_poly(T)):
        head, *rest = (-p if isinstance(feature, sp.Abs) and p.LC().is_negative else p).all_coeffs()
        return sp.Function(type(feature).__name__ + "_of")(head * T ** p.degree()), rest
    if feature.is_Pow and isinstance(feature.base, sp.Abs) and not feature.exp.has(T):
        shape, rest = _shape(feature.base)
        return sp.Function("power_of")(shape), [*rest, feature.exp]
    return feature, []


def _matches(template: _Template, parts: Parts, domain: Domain, signs: Signs) -> Iterator[Match]:
    """Each way to pair the kernel's features with the family's, and to solve for its parameters."""
    theirs = {f: _shape(f) for f in template.parts if f != 1}
    ours = {f: _shape(f) for f in sorted(parts, key=sp.default_sort_key) if f != 1}
    if not {shape for shape, _ in ours.values()} <= {shape for shape, _ in theirs.values()}:
        return
    if (fit := _fit_support(template, domain, signs)) is None:
        return
    for partners in permutations(sorted(theirs, key=sp.default_sort_key), len(ours)):
        if any(theirs[b][0] != ours[a][0] for a, b in zip(ours, partners, strict=True)):
            continue
        paired = dict(zip(partners, ours, strict=True))
        equations = list(fit[0])
        for feature, coefficient in ((f, template.parts[f]) for f in theirs):
            partner = paired.get(feature)
            equations.append((coefficient, sp.S.Zero if partner is None else parts[partner]))
            if partner is not None:
                equations += zip(theirs[feature][1], ours[partner][1], strict=True)
        if (values := _solve(equations, template, signs)) is not None:
            named = {name: values[symbol] for name, symbol in template.symbols.items()}
            # −1/√α = c gives α = 1/c², which has lost the sign of c.
            lost = [
                sign * ours
                for theirs, ours in equations
                if theirs.xreplace(values).count(sp.Abs) > ours.count(sp.Abs)
                and (sign := template.signs(theirs))
            ]
            if (needs := _needs(template.family, named, signs, lost)) is not None:
                yield Match(template.family, T, ONE, named, needs, domain if fit[1] else None)
                return


def _fit_support(
    template: _Template, domain: Domain, signs: Signs
) -> tuple[Equations, bool] | None:
    """What the ends say of the parameters, and whether the domain is only a part of the support."""
    support, equations, cut = template.support, [], False
    if (turn := support.hi - support.lo).has(sp.pi) and turn == domain.hi - domain.lo:
        return [], False
    for theirs, ours, side in ((support.lo, domain.lo, 1), (support.hi, domain.hi, -1)):
        if theirs == ours:
            continue
        if ours.is_infinite:
            return None
        if theirs.free_symbols:
            equations.append((theirs, ours))
        elif theirs.is_infinite or signs(side * (ours - theirs)) == 1:
            cut = True
        else:
            return None
    return equations, cut


def _solve(equations: Equations, template: _Template, signs: Signs) -> dict[Symbol, Expr] | None:
    """One parameter at a time; the equations that are left over must then hold as they stand."""
    unsolved, values = set(template.symbols.values()), _polar(equations)
    pending = [] if values else sorted(equations, key=lambda pair: length(pair[0]))
    while pending:
        for i, (theirs, ours) in enumerate(pending):
            open_ = theirs.free_symbols & (unsolved - set(values))
            if not open_:
                gap = expand_logs(theirs.xreplace(values) - ours, signs)
                if factored(gap) != 0:
                    return None
            elif (
                len(open_) > 1
                or (found := _isolate(theirs, min(open_, key=str), template.signs)) is None
            ):
                continue
            else:
                value = found.xreplace({**values, _OURS: ours})
                values[open_.pop()] = _cancelled(value, signs)
            del pending[i]
            break
        else:
            return None
    return values if set(values) == unsolved else None


def _isolate(e: Expr, symbol: Symbol, signs: Signs) -> Expr | None:
    """Solve e = _OURS; a sum of logarithms, such as a logit, as one product."""
    found = isolate(e, _OURS, symbol, signs)
    if found is None and e.has(sp.log):
        return isolate(exponentiated(e, signs), sp.exp(_OURS), symbol, signs)
    return found


def _cancelled(value: Expr, signs: Signs) -> Expr:
    """The value in lowest terms, under one root at most."""
    value = value.replace(sp.exp, lambda u: exponentiated(u, signs) if u.has(sp.log) else sp.exp(u))
    factors = sp.Mul.make_args(value)
    if any(f.is_Pow and f.exp.is_Rational and f.exp.q == 2 and f.free_symbols for f in factors):
        square = factored(sp.Mul(*(f**2 for f in factors)))
        if signs(value) == 1 and not any(
            p.exp.q == 2 for p in square.atoms(sp.Pow) if p.exp.is_Rational
        ):
            return sp.Pow(square, sp.S.Half)
    return min(value, factored(value), key=length)


def _polar(equations: Equations) -> dict[Symbol, Expr]:
    """r cos φ = a and r sin φ = b, which no one equation at a time will give."""
    if len(equations) != 2 or not all(theirs.has(sp.sin, sp.cos) for theirs, _ in equations):
        return {}
    (first, a), (second, b) = sorted(equations, key=lambda pair: pair[0].has(sp.sin))
    (angle,) = (each.args[0] for each in first.atoms(sp.cos))
    radius = first / sp.cos(angle)
    if not (radius.is_Symbol and angle.is_Symbol and second == radius * sp.sin(angle)):
        return {}
    return {radius: sp.sqrt(a**2 + b**2), angle: sp.atan2(b, a)}


def _needs(
    family: Family, values: Mapping[str, Expr], signs: Signs, gaps: list[Expr]
) -> tuple[Expr, ...] | None:
    """What must be positive, if the values are to be in their domains; None if it cannot be."""
    for symbol, domain in domains(family).items():
        value = values[symbol.name]
        if value.has(sp.nan, sp.zoo, sp.I, oo) or (domain.integer and not value.is_integer):
            return None
        if isinstance(value, sp.atan2):
            continue
        roots = [p.base for p in sp.Mul.make_args(value) if p.is_Pow and not p.exp.is_integer]
        gaps += [*roots, *domain.gaps(value)]
    support = family.support
    if support.lo.free_symbols and support.hi.free_symbols:
        gaps.append(
            (support.hi - support.lo).xreplace({family.symbols[n]: v for n, v in values.items()})
        )
    judged = {gap: signs(gap) for gap in gaps}
    if any(sign in (0, -1) for sign in judged.values()):
        return None
    return tuple(gap for gap, sign in judged.items() if sign is None)


def _weighed(match: Match, parts: Parts, signs: Signs) -> Match:
    """The kernel and the family's log-density differ by a constant, which is the log-mass."""
    template = _template(match.family.name)
    assert template
    if (share := match.share) is None:
        return match
    values = {template.symbols[name]: value for name, value in match.values.items()}
    constant = template.parts.get(ONE, sp.S.Zero).xreplace(values)
    return replace(match, log_mass=parts.get(ONE, 0) + expand_logs(sp.log(share) - constant, signs))
