"""Separate a term into Σ coefficient(θ)·T(x), and name the sample mean of each T."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, expand_logs
from ..algebra.features import ONE, Parts, added, angle_sum, multiplied
from ..algebra.forms import MOST_TERMS, Plain, expanded, factored, gathered, length, shortest, tidy
from ..algebra.signs import Signs

Kind = Literal["mean", "var", "cov", "median", "min", "max"]


@dataclass(frozen=True)
class Statistic:
    """A term's mean, variance or covariance (over N), median, minimum or maximum in the sample."""

    symbol: Symbol
    kind: Kind
    term: Expr

    @property
    def meaning(self) -> Expr:
        """Such as mean(log(x)), for display."""
        facts = {} if self.symbol.is_commutative else {"commutative": False}
        return sp.Function(self.kind, **facts)(self.term)


class Statistics:
    """The statistics met so far in one derivation, each under one name."""

    def __init__(
        self, x: Symbol, unknowns: Iterable[Symbol], signs: Signs, known: Iterable[Statistic] = ()
    ) -> None:
        self.x, self.unknowns, self.signs = x, frozenset(unknowns), signs
        self.by_symbol: dict[Symbol, Statistic] = {}
        self._by_content: dict[tuple[Kind, Expr], Symbol] = {}
        for statistic in known:
            self._add(statistic)

    def _add(self, statistic: Statistic) -> None:
        symbol, kind, term = statistic.symbol, statistic.kind, statistic.term
        self.by_symbol[symbol], self._by_content[kind, term] = statistic, symbol
        self.signs.ranges[symbol] = (sp.S.Zero, oo) if kind == "var" else self.signs.range_of(term)
        if kind == "mean":
            self.signs.means[symbol] = term

    def name(self, kind: Kind, term: Expr) -> Symbol:
        """The symbol of a statistic."""
        if (kind, term) not in self._by_content:
            taken = {symbol.name for symbol in self.signs.ranges}
            label = words(term)
            plain = len(label) <= 32 and not (self.tied(term) or term.has(sp.Piecewise))
            stem = f"{kind}_{label}" if plain else "s" if self.tied(term) else f"{kind}_t"
            names = (stem if plain and i == 0 else f"{stem}{i + 1}" for i in range(len(taken) + 2))
            symbol = self._symbol(next(name for name in names if name not in taken), kind, term)
            self._add(Statistic(symbol, kind, term))
        return self._by_content[kind, term]

    def _symbol(self, name: str, kind: Kind, term: Expr) -> Symbol:
        positive = kind == "var" or self.signs(term) == 1
        return Symbol(name, **{"positive" if positive else "real": True})

    def tied(self, term: Expr) -> frozenset[Symbol]:
        """The unknowns in a term."""
        return frozenset(self.unknowns & term.free_symbols)

    def within(self, *expressions: Expr) -> list[Statistic]:
        """The statistics that these expressions need, each after those that it needs itself."""
        needed = set().union(*(e.free_symbols for e in expressions))
        for statistic in reversed(self.by_symbol.values()):
            if statistic.symbol in needed:
                needed |= statistic.term.free_symbols
        return [each for symbol, each in self.by_symbol.items() if symbol in needed]

    def suffice(self, e: Expr) -> bool:
        """Whether no unknown stays inside a statistic of this expression."""
        return not any(self.tied(each.term) for each in self.within(e))

    def moving(self, e: Expr) -> Expr:
        """The terms that change with the unknowns."""
        return sp.Add(*(t for t in sp.Add.make_args(e) if self.tied(t) or not self.suffice(t)))

    def mean(self, term: Expr, centre: bool = False) -> Expr:
        """The sample mean of a term. With `centre`, a T² beside T gives var(T) + mean(T)²."""
        parts, total = self.separate(term), []
        roots = {t**2: t for t in parts if centre and not self.tied(t) and t**2 != t}
        for feature in sorted(parts, key=sp.default_sort_key):
            if feature == 1:
                value = ONE
            elif (root := roots.get(feature)) is not None:
                value = self.name("mean", root) ** 2 + self.name("var", root)
            else:
                value = self.name("mean", feature)
            total.append(
                min(parts[feature], gathered(expanded(parts[feature])), key=length) * value
            )
        return sp.Add(*total)

    def about_the_means(self, e: Expr) -> Expr:
        """Complete the square that centring leaves: x̄² − 2μx̄ + μ² becomes (x̄ − μ)²."""
        for spread in (each for each in self.within(e) if each.kind == "var"):
            centre = self.name("mean", spread.term)
            rest, part = expanded(e).as_independent(centre, as_Add=True)
            poly = part.as_poly(centre)
            if poly is not None and poly.degree() == 2:
                a, b = poly.nth(2), poly.nth(1)
                vertex = factored(-b / (2 * a))
                completed = gathered(expanded(rest - a * vertex**2)) + a * (centre - vertex) ** 2
                e = min(completed, e, key=length)
        return e

    def neat(self, e: Expr) -> Expr:
        """A ratio in lowest terms; but a sample mean stands as a distance, if it is squared."""
        if e.is_Pow and e.exp == sp.S.Half:
            return sp.Pow(self.neat(e.base), e.exp)
        for spread in (each for each in self.within(e) if each.kind == "var"):
            centre = self.name("mean", spread.term)
            slope = factored(derivative(e, centre))
            if (bend := factored(derivative(slope, centre))) != 0 and not bend.has(centre):
                square = bend / 2 * (centre - factored(centre - slope / bend)) ** 2
                if not (rest := factored(e - square)).has(centre):
                    return shortest(rest) + square
        return shortest(e)

    def tidy(self, e: Expr) -> Expr:
        """The shortest form, under a root and in a denominator too."""
        if not any(f.is_Pow and f.exp == sp.S.Half for f in sp.Mul.make_args(e)):
            e = min(self.about_the_means(e), tidy(e), key=length)
        inner = [f for f in sp.Mul.make_args(e) if f.is_Pow and f.exp in (sp.S.Half, -1)]
        return e.xreplace({f: self.about_the_means(f.base) ** f.exp for f in inner})

    def derivative(self, e: Expr, by: Symbol) -> Expr:
        """The derivative of an expression in statistics, some of which may depend on `by`."""
        chain = {
            each.symbol: self.mean(expand_logs(derivative(each.term, by), self.signs))
            for each in self.within(e)
            if each.term.has(by)
        }
        return derivative(e, by, chain)

    def substitute(self, e: Expr, values: Mapping[Symbol, Expr]) -> Expr:
        """Put values in place of unknowns, inside the statistics too."""
        inner = {
            each.symbol: self.mean(each.term.xreplace(values))
            for each in self.within(e)
            if each.term.has(*values)
        }
        return expand_logs(e.xreplace({**values, **inner}), self.signs)

    def separate(self, e: Expr) -> Parts:
        """Take out of the sums whatever can be taken out.

        >>> x, k, s = sp.symbols("x k s", positive=True)
        >>> Statistics(x, [k, s], Signs({})).separate((k - 1) * sp.log(x) - (x / s) ** k)
        {x**k: -1/s**k, log(x): k - 1}
        """
        if not e.has(self.x):
            return {ONE: e}
        if e.is_Add:
            return added(self.separate(term) for term in e.args)
        # An unknown that stays tied in one factor is no reason to split another.
        pieces = [(factor, self._factor(factor)) for factor in sp.Mul.make_args(e)]
        stuck = frozenset().union(*(self.tied(t) for _, parts in pieces for t in parts))
        result: Parts = {ONE: ONE}
        for factor, parts in pieces:
            mixed = factor.is_Add and any(self.tied(t) for t in parts)
            useless = self.tied(factor) <= stuck and not mixed
            crowded = len(result) * len(parts) > MOST_TERMS
            if factor.has(self.x) and ((stuck and useless) or crowded):
                parts = self._whole(factor)
            result = multiplied(result, parts)
        return result

    def _whole(self, factor: Expr) -> Parts:
        """A factor kept in one piece, with one spelling for 2μ − 2x and x − μ."""
        if not factor.is_Add:
            return {factor: ONE}
        content, rest = sp.factor_terms(factor).as_independent(self.x, as_Add=False)
        flip = rest.is_Add and rest.as_independent(self.x)[1].could_extract_minus_sign()
        return {-rest: -content} if flip else {rest: content}

    def _factor(self, e: Expr) -> Parts:
        x = self.x
        if not e.has(x) or e.is_Add:
            return self.separate(e)
        if isinstance(e, sp.Piecewise) and not any(self.tied(c) for _, c in e.args):
            return added(self._branch(e, i) for i in range(len(e.args)))
        if not self.tied(e):
            return {e: ONE}
        if isinstance(e, sp.exp):
            free = self.separate(e.exp).get(ONE, sp.S.Zero)
            rest = sp.Add(*(t * c for t, c in self.separate(e.exp).items() if t != 1))
            freed = self.tied(free) - self.tied(rest)
            return {sp.exp(rest): sp.exp(free)} if freed else {e: ONE}
        if isinstance(e, sp.sin | sp.cos):
            parts = self.separate(e.args[0])
            a, b = sp.Add(*(t * c for t, c in parts.items() if t != 1)), parts.get(ONE, 0)
            if not self.tied(a):
                return angle_sum(e.func, b, a)
        if e.is_Pow:
            return self._power(e)
        if isinstance(e, sp.Abs):
            outer, inner = sp.factor_terms(e.args[0]).as_independent(x, as_Add=False)
            return {sp.Abs(inner): sp.Abs(outer)}
        return {e: ONE}

    def _power(self, e: Expr) -> Parts:
        x, (base, exponent) = self.x, e.args
        if base.is_Add and exponent.is_Integer and 0 < exponent <= 8:
            # Features with one coefficient stay together: (ln x − ln(1 − x) − μ)² has two terms.
            groups: Parts = {}
            for feature, coefficient in self.separate(base).items():
                number, rest = coefficient.as_coeff_Mul() if feature != 1 else (ONE, None)
                groups[rest] = groups.get(rest, 0) + (number * feature if rest else coefficient)
            free = groups.pop(None, 0)
            parts = added([*({t: c} for c, t in groups.items()), {ONE: free}])
            result = parts
            for _ in range(exponent - 1):
                result = multiplied(result, parts)
            return result if len(result) <= MOST_TERMS else {e: ONE}
        if isinstance(base, sp.Abs):
            ((inner, outer),) = self._factor(base).items()
        else:
            outer, inner = sp.factor_terms(base).as_independent(x, as_Add=False)
        freed = self.tied(outer) - self.tied(inner)
        if freed and not exponent.has(x) and (exponent.is_Integer or self.signs(outer) == 1):
            return {inner**exponent: outer**exponent}
        return {e: ONE}

    def _branch(self, e: Expr, i: int) -> Parts:
        def only_here(feature: Expr, i: int) -> Expr:
            return sp.Piecewise(*((feature if j == i else 0, c) for j, (_, c) in enumerate(e.args)))

        parts = self.separate(e.args[i][0])
        if i < len(e.args) - 1 or ONE not in parts:
            return {only_here(t, i): c for t, c in parts.items()}
        # The indicators sum to 1, so the last is no statistic of its own.
        constant = parts.pop(ONE)
        others = {only_here(ONE, j): -constant for j in range(i)}
        return {ONE: constant, **others, **{only_here(t, i): c for t, c in parts.items()}}


def words(term: Expr) -> str:
    """A term as part of a name: log(1 - x) is log_1_minus_x."""
    text = re.sub(r"event\(\w+\)", "event", Plain().doprint(term).lower())
    text = text.replace("**2", " squared ").replace("**", " to ").replace("1/", "inverse ")
    for sign, word in (("+", "plus"), ("-", "minus"), ("/", "over")):
        text = text.replace(sign, f" {word} ")
    return "_".join(re.findall(r"[^\W_]+", text))
