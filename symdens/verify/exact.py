"""Proofs: reduce a claim to zero with SymPy's own differentiation and expansion."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.forms import small
from ..algebra.proof import is_zero
from ..model.family import Family
from ..model.space import domains
from ..model.statistics import Kind, Statistic


class Prover:
    """Exact arguments about one family and its statistics, for any number of observations."""

    def __init__(self, family: Family, statistics: Iterable[Statistic]) -> None:
        self.family, self.x = family, family.variable
        self.table = {each.symbol: each for each in statistics}
        self._atoms: dict[tuple[Kind, Expr], Symbol] = {}

    @property
    def atoms(self) -> list[Statistic]:
        """What the symbols in the canonical forms stand for."""
        return [Statistic(symbol, kind, term) for (kind, term), symbol in self._atoms.items()]

    def equal(self, a: Expr, b: Expr) -> bool:
        """Whether two expressions in statistics are the same function of the sample."""
        return is_zero(self.canonical(a) - self.canonical(b))

    def is_mean_of(self, e: Expr, term: Expr) -> bool:
        """Whether an expression in statistics is the sample mean of a term."""
        if term.has(sp.Derivative):
            return False
        e = self.canonical(e)
        means = {symbol: t for (kind, t), symbol in self._atoms.items() if kind == "mean"}
        if not small(e, 10):
            return False
        flat = sp.expand(e, power_exp=False, power_base=False, log=False)
        present = [symbol for symbol in means if flat.has(symbol)]
        if present and not ((poly := flat.as_poly(*present)) and poly.total_degree() == 1):
            return False
        return is_zero(self._with_signs(flat.xreplace(means) - self.canonical(term)))

    def canonical(self, e: Expr) -> Expr:
        """The expression in means of single products, with variances written out."""
        return e.xreplace(
            {s: self._statistic(self.table[s]) for s in e.free_symbols if s in self.table}
        )

    def _statistic(self, statistic: Statistic) -> Expr:
        term = self.canonical(statistic.term)
        if statistic.kind == "var":
            return self._mean(term**2) - self._mean(term) ** 2
        return self._mean(term) if statistic.kind == "mean" else self._atom(statistic.kind, term)

    def _mean(self, term: Expr) -> Expr:
        term = sp.expand_log(term)
        flat = sp.expand(term, deep=False) if small(term) else term
        pairs = (part.as_independent(self.x, as_Add=False) for part in sp.Add.make_args(flat))
        return sp.Add(
            *(
                c if t == 1 else c * self._mean(t) if t.is_Add else c * self._atom("mean", t)
                for c, t in pairs
            )
        )

    def _atom(self, kind: Kind, term: Expr) -> Symbol:
        facts = {"positive": True} if term.is_positive else {"real": True}
        return self._atoms.setdefault((kind, term), Symbol(f"{kind}[{len(self._atoms)}]", **facts))

    def _with_signs(self, e: Expr) -> Expr:
        """Write each bounded symbol by a positive one, so that SymPy sees the sign of 1 − p."""
        for symbol, domain in {self.x: self.family.support, **domains(self.family)}.items():
            t = sp.Dummy(positive=True)
            if domain.integer and symbol == self.x:
                continue  # the ends carry mass there, so they may not be left out
            if domain.hi != oo and domain.lo != -oo:
                e = e.xreplace({symbol: (domain.lo + domain.hi * t) / (1 + t)})
            elif domain.lo != -oo or domain.hi != oo:
                e = e.xreplace({symbol: domain.lo + t if domain.hi == oo else domain.hi - t})
        return e
