"""The likelihood from the density as given, on explicit arrays of 100-digit numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from ...algebra.arrays.evaluate import evaluator
from ...model.arrays.space import directions, explicit
from ...model.space import domains, interval
from ...model.statistics import Statistic
from ...record.steps import N
from ..oracle import Data, Oracle, Values


class ArrayOracle(Oracle):
    """The scalar oracle's differences and Newton steps, on the free entries of the unknowns.

    In `params`, an unknown may stand whole, or `flattened` to one symbol for each free entry.
    """

    def __call__(self, e: Expr, values: Mapping[Symbol, Any]) -> Any:
        if e not in self._evaluators:
            self._evaluators[e] = evaluator(e, self.c)
        return self._evaluators[e](values)

    def number(self, value: Any) -> Any:
        return np.frompyfunc(self.c.convert, 1, 1)(value)

    def exact(self, values: Mapping[Symbol, Any]) -> Values:
        return {symbol: self.number(value) for symbol, value in values.items()}

    def moves(self, unknown: Symbol, params: Values) -> dict[Symbol, Any]:
        """A symbol for each free entry, and the change of the unknown that raises that by 1."""
        found = directions(explicit(domains(self.family)[unknown], params))
        return {Symbol(f"{unknown}[{i}, {j}]"): move for (i, j), move in found.items()}

    def flattened(self, params: Values, unknowns: Iterable[Symbol]) -> tuple[Values, list[Symbol]]:
        """The same point, and its free entries."""
        entries = {
            entry: np.ravel(params[u])[np.argmax(move)]
            for u in unknowns
            for entry, move in self.moves(u, params).items()
        }
        return params | entries, list(entries)

    def whole(self, params: Values) -> Values:
        """With each array moved to where its flattened entries are."""
        found = {s: value for s, value in params.items() if "[" not in s.name}
        for u in (u for u in self._domains if Symbol(f"{u}[0, 0]") in params):
            for entry, move in self.moves(u, params).items():
                found[u] = found[u] + move * (params[entry] - np.ravel(params[u])[np.argmax(move)])
        return found

    def formula_height(self, data: Data, params: Values) -> Any:
        params = self.whole(params)
        prior = self._log(self(self.prior.density, params)) if self.prior else 0
        values = (self(self.family.density, {**params, self.x: x}) for x in data)
        return prior + self._log(self.c.fprod(values))

    def allows(self, data: Data, params: Values) -> bool:
        params = self.whole(params)
        for symbol, domain in self._domains.items():
            value = np.array(params[symbol], dtype=float)
            if not interval(explicit(domain, params)).contains(value).all():
                return False
            if domain.definite and np.linalg.eigvalsh(value)[0] <= 0:
                return False
        return True

    def with_statistics(
        self, e: Expr, statistics: Iterable[Statistic], data: Data, params: Values
    ) -> Any:
        return self(e, self.resolved(e, statistics, data, params))

    def resolved(
        self, e: Expr, statistics: Iterable[Statistic], data: Data, params: Values
    ) -> Values:
        """The parameters, N, and the statistics that e needs, each by its definition."""
        values = {**params, N: self.c.mpf(len(data))}
        table = {each.symbol: each for each in statistics}
        for each in (table[symbol] for symbol in e.free_symbols & set(table)):
            inner = self.resolved(each.term, table.values(), data, params)
            terms = [self(each.term, inner | {self.x: x}) for x in data]
            gaps = [term - sum(terms) / len(data) for term in terms if each.kind != "mean"]
            squares = [gap * (gap.T if each.kind == "cov" else gap) for gap in gaps]
            values[each.symbol] = sum(squares or terms) / len(data)
        return values

    def gradient(self, data: Data, params: Values, unknown: Symbol) -> Any:
        """By differences: symmetric for a symmetric matrix, and with mean 0 on the simplex."""
        flat, moves = self.flattened(params, [unknown])[0], self.moves(unknown, params)
        slopes = {entry: self.slope(data, flat, entry) for entry in moves}
        shares = {entry: np.maximum(move, 0) for entry, move in moves.items()}
        found = sum(share * (slopes[entry] / int(np.sum(share))) for entry, share in shares.items())
        return tangent(found, unknown, self)


def tangent(gradient: Any, unknown: Symbol, oracle: Oracle) -> Any:
    """The part of a gradient that moves within the domain can show."""
    if domains(oracle.family)[unknown].total is None:
        return gradient
    return gradient - np.sum(gradient) / np.size(gradient)
