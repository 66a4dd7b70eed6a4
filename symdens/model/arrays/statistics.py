"""Sample means of expressions in arrays: the mean vector, the scatter matrix, and the rest."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp
from sympy import Expr, Symbol, oo

from ...algebra.arrays import normal as forms
from ...algebra.arrays.calculus import gradient, jacobian
from ...algebra.arrays.nodes import (
    ONE,
    SEMIDEFINITE,
    Array,
    Diagonal,
    Each,
    Entry,
    Eye,
    Facts,
    Inverse,
    Total,
    Trace,
    Word,
    is_array,
    is_column,
    scalars,
    shape_of,
)
from ...algebra.arrays.normal import collected, grouped, normal, put, terms
from ...algebra.arrays.veil import Veil, with_logs_expanded
from ...algebra.forms import factored, shortest
from ...algebra.signs import Signs
from ..statistics import Kind, Statistic, Statistics


def statistic_symbol(name: str, kind: Kind, term: Expr, signs: Signs) -> Symbol:
    """A symbol of the statistic's shape, with what is known of its sign."""
    veil, (rows, columns) = Veil(signs), shape_of(term)
    if not is_array(term):
        positive = kind == "var" or veil.sign(term) == 1
        return Symbol(name, **{"positive" if positive else "real": True})
    if kind == "cov":
        return Array(name, Facts((rows, rows), definite=SEMIDEFINITE, data=True))
    if kind == "mean" and isinstance(term, Array):
        return Array(name, term.facts)
    if columns != 1:
        return Array(name, Facts((rows, columns), definite=veil.definite(term), data=True))
    positive = kind == "var" or veil.sign(normal(Entry(term))) == 1
    return Array(name, Facts((rows, columns), sp.S.Zero if positive else -oo, data=True))


class ArrayStatistics(Statistics):
    """A vector's variance is that of each entry, and its `cov` is the scatter matrix over N."""

    def _add(self, statistic: Statistic) -> None:
        self.by_symbol[statistic.symbol] = statistic
        self._by_content[statistic.kind, statistic.term] = statistic.symbol
        self.signs.ranges[statistic.symbol] = (-oo, oo)

    def _symbol(self, name: str, kind: Kind, term: Expr) -> Symbol:
        return statistic_symbol(name, kind, term, self.signs)

    def mean(self, term: Expr, centre: bool = False) -> Expr:
        """The sample mean of a number or an array. A square is always taken about the mean."""
        if is_array(term):
            return self._of_array(term)
        parts = collected(normal(term), self.x).items()
        return forms.gathered(sp.Add(*(c * self._of_number(part) for part, c in parts)))

    def about_the_means(self, e: Expr) -> Expr:
        return e

    def neat(self, e: Expr) -> Expr:
        return forms.neat(e) if is_array(e) else shortest(normal(e))

    def derivative(self, e: Expr, by: Symbol) -> Expr:
        moving = [each for each in self.within(e) if each.term.has(by)]
        return gradient(e, by, {each.symbol: self.mean(gradient(each.term, by)) for each in moving})

    def substitute(self, e: Expr, values: Mapping[Symbol, Expr]) -> Expr:
        """Put values in place of unknowns that are inside no statistic."""
        return with_logs_expanded(e.xreplace(values), self.signs)

    def _of_number(self, part: Expr) -> Expr:
        if part == 1:
            return ONE
        found = self._of_total(part) if isinstance(part, Total) else self._of_polynomial(part)
        if found is not None:
            return found
        free, moving = factored(part).as_independent(self.x, as_Add=False)
        return free * self.name("mean", moving)

    def _of_polynomial(self, part: Expr) -> Expr | None:
        """A quadratic f of one feature t has the mean f(t̄) + trace(f″·cov(t))/2."""
        features = self._features(part)
        if len(features) != 1 or not all(
            isinstance(base, Trace) and n in (1, 2)
            for base, n in (factor.as_base_exp() for factor in sp.Mul.make_args(part))
        ):
            return None
        (feature,) = features
        t = self._symbol("#t", "mean", feature)
        if (image := put(part, {feature: t})).has(self.x):
            return None
        spread, slope = sp.S.Zero, gradient(image, t)
        if slope.has(t):
            if not is_column(t) or (bend := jacobian(slope, t)) is None:
                return None
            self.name("mean", feature)
            if all(isinstance(f, Eye | Diagonal) for word in terms(bend) for f in word):
                spread = Trace(bend * Diagonal(self.name("var", feature))) / 2
            else:
                spread = Trace(bend * self.name("cov", feature)) / 2
        return put(image + spread, {t: self.name("mean", feature)})

    def _features(self, e: Expr) -> set[Expr]:
        """The largest arrays in e that are functions of the observation and of no unknown."""
        if e == self.x or (isinstance(e, Each | Inverse) and e.has(self.x) and not self.tied(e)):
            return {e} if is_array(e) else set()
        return set().union(*map(self._features, e.args))

    def _of_total(self, part: Expr) -> Expr | None:
        """Separate entry by entry, as for a scalar family."""
        (term, size), veil = part.args, Veil(self.signs)
        if [each for each in scalars(term) if each.has(self.x)] != [Entry(self.x)]:
            return None
        image = veil(term)
        unknowns = [mask for each, mask in veil.masks.items() if self.tied(each)]
        inner = Statistics(veil(Entry(self.x)), [*unknowns, *self.unknowns], veil.signs)
        mean = inner.about_the_means(inner.mean(image, centre=True))
        if not inner.suffice(mean):
            return None
        entries = {
            each.symbol: Entry(self.name(each.kind, normal(Each(veil.lifted(each.term), size))))
            for each in inner.by_symbol.values()
        }
        return normal(Total(veil.lifted(mean).xreplace(entries), size))

    def _of_array(self, term: Expr) -> Expr:
        """Whatever does not change with the observation stands outside the mean."""
        by_weight: dict[tuple[Expr, Word], dict[Word, Expr]] = {}
        for word, c in terms(term).items():
            free, weight = factored(c).as_independent(self.x, as_Add=False)
            apart = () if weight != 1 and len(word) == 1 and is_column(word[0]) else word
            by_weight.setdefault((weight, apart), {})[word] = free
        means = []
        for (weight, _), parts in by_weight.items():
            number, word = grouped(parts)
            moving = [i for i, factor in enumerate(word) if factor.has(self.x)]
            if not moving:
                means.append(number * self.mean(weight) * sp.Mul(*word))
                continue
            first, last = moving[0], moving[-1] + 1
            inside = self.name("mean", weight * sp.Mul(*word[first:last]))
            means.append(sp.Mul(number, *word[:first], inside, *word[last:]))
        return normal(sp.Add(*means))
