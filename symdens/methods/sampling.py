"""The exact mean of an estimate, where the sampling distribution of its statistics follows."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, log_of
from ..algebra.features import unshifted
from ..algebra.forms import expanded, factored
from ..families.cumulative import cdf_of
from ..families.expect import Law, expectation
from ..families.recognise import recognise
from ..model.domain import Domain
from ..model.space import domains, signs_of
from ..model.statistics import Statistic, Statistics
from ..record.estimation import Estimation
from ..record.steps import N
from .information import Means

_TILT = sp.Dummy("s", real=True)


class Sampling:
    """Means over samples of N. `needs` and `lemmas` collect what they rest on."""

    def __init__(self, record: Estimation, means: Means | None) -> None:
        family, self.record, self.means = record.family, record, means
        self.signs = signs_of(family).within({N: (sp.S.One, oo)})
        self.law = Law(family.variable, record.log_density, family.support)
        self.table = {each.symbol: each for each in record.statistics}
        self.needs: list[Expr] = []
        self.lemmas: list[str] = []

    @property
    def is_sure(self) -> bool:
        """Whether no estimate can leave its domain, so that the formulas hold for every sample."""
        record, family = self.record, self.record.family
        signs = Statistics(family.variable, (), signs_of(family), record.statistics).signs
        formulas = {u: e for u, e in record.results.items() if u not in record.direct}
        gaps = (domains(family)[u].gaps(e.xreplace(formulas)) for u, e in formulas.items())
        return all(signs(factored(gap)) == 1 for each in gaps for gap in each)

    def mean(self, e: Expr) -> Expr | None:
        """That of an expression in statistics."""
        used = sorted(e.free_symbols & set(self.table), key=str)
        terms = [self.table[symbol].term for symbol in used]
        if e.has(*self.record.unknowns) or any(t.has(*self.record.unknowns) for t in terms):
            return None
        if any(term.has(*self.table) for term in terms):
            return None
        poly = e.as_poly(*used) if used and e.is_polynomial(*used) else None
        if poly is None:
            return self._of_power(e, used) if used else e
        parts = [(c, self._of_product(used, powers)) for powers, c in poly.terms()]
        return None if any(m is None for _, m in parts) else sp.Add(*(c * m for c, m in parts))

    def _under(self, law: Law, e: Expr) -> Expr | None:
        if law is self.law and self.means and (mean := self.means(e)) is not None:
            return mean
        if (found := expectation(e, [law], self.signs)) is None:
            return None
        self.needs += found[1]
        return found[0]

    def _covariance(self, s: Expr, t: Expr) -> tuple[Expr, Expr] | None:
        """The product of two terms' means, and their covariance."""
        a, b, both = (self._under(self.law, term) for term in (s, t, s * t))
        return None if a is None or b is None or both is None else (a * b, both - a * b)

    def _of_product(self, symbols: list[Symbol], powers: tuple[int, ...]) -> Expr | None:
        factors = [self.table[s] for s, n in zip(symbols, powers, strict=True) for _ in range(n)]
        kinds, terms = [each.kind for each in factors], [each.term for each in factors]
        if kinds in (["min"], ["max"]):
            return self._of_extreme(factors[0])
        if kinds == ["mean"]:
            self.lemmas.append("a sample mean has the mean of one observation")
            return self._under(self.law, terms[0])
        if kinds in (["var"], ["mean", "mean"]) and (pair := self._covariance(terms[0], terms[-1])):
            self.lemmas.append("two sample means have 1/N times the covariance of their terms")
            return pair[1] * (N - 1) / N if kinds == ["var"] else pair[0] + pair[1] / N
        return None if kinds else sp.S.One

    def _of_extreme(self, statistic: Statistic) -> Expr | None:
        family = self.record.family
        if family.support.integer or (cdf := cdf_of(family)) is None:
            return None
        others = factored(cdf if statistic.kind == "max" else 1 - cdf)
        level = sp.log(N) + (N - 1) * log_of(others, self.signs) + self.record.log_density
        self.lemmas.append("an extreme has one observation at it and the N − 1 others on one side")
        # From a finite end the variable is positive, so its powers can join the density.
        t, lo = sp.Dummy(positive=True), family.support.lo
        if lo.is_infinite or self.signs(lo) in (0, 1):
            return self._under(Law(family.variable, level, family.support), statistic.term)
        moved, reach = {family.variable: lo + t}, Domain(0, family.support.hi - lo)
        return self._under(Law(t, level.xreplace(moved), reach), statistic.term.xreplace(moved))

    def _of_power(self, e: Expr, used: list[Symbol]) -> Expr | None:
        """That of c·Sⁿ, where S has a gamma distribution."""
        weight, moving = e.as_independent(*used, as_Add=False)
        base, power = moving.as_base_exp()
        line = expanded(base).as_poly(*used)
        if power.has(*used) or line is None or line.total_degree() != 1:
            return None
        for sign in (1, -1) if power.is_integer else (1,):
            for shape, scale in self._gammas(sign * base, used):
                t, k = sp.Dummy(positive=True), sp.Dummy(positive=True)
                law = Law(t, (k - 1) * sp.log(t) - t - sp.loggamma(k), Domain(0, oo))
                if found := expectation(t**power, [law], self.signs):
                    moment, *needs = (each.xreplace({k: shape}) for each in (found[0], *found[1]))
                    self.needs += [sp.factor_terms(need).as_coeff_Mul()[1] for need in needs]
                    return weight * (sign * scale) ** power * moment
        return None

    def _gammas(self, line: Expr, used: list[Symbol]) -> Iterator[tuple[Expr, Expr]]:
        """The shape and the scale of a linear function of statistics, if it is a gamma variable."""
        kinds = {self.table[symbol].kind for symbol in used}
        if kinds == {"mean"}:
            slope = self._cumulant_slope(line.xreplace({s: self.table[s].term for s in used}))
            # Only a gamma variable has K′(s) = shape·scale/(1 − scale·s).
            inverse = None if slope is None or slope == 0 else factored(1 / slope).as_poly(_TILT)
            if inverse is not None and inverse.degree() == 1:
                shape, scale = -1 / inverse.nth(1), factored(-inverse.nth(1) / inverse.nth(0))
                if self.signs(scale) == 1:
                    self.lemmas.append("a mean of gamma variables is a gamma variable")
                    yield N * shape, scale / N
        elif kinds == {"var"} and len(used) == 1 and not (line / used[0]).has(*used):
            slope = self._cumulant_slope(self.table[used[0]].term)
            # Only a Gaussian variable has a constant K″.
            if slope is not None and not (variance := factored(derivative(slope, _TILT))).has(
                _TILT
            ):
                self.lemmas.append(
                    "the variance of a Gaussian sample is a multiple of χ² (Cochran)"
                )
                yield (N - 1) / 2, 2 * variance * line / used[0] / N

    def _cumulant_slope(self, term: Expr) -> Expr | None:
        """K′(s), where K(s) = ln E exp(s·term) is the log-mass of a tilted density."""
        law = self.law
        match = recognise(law.log_density + _TILT * term, law.variable, law.domain, self.signs)
        if match is None or match.log_mass is None:
            return None
        return factored(unshifted(derivative(match.log_mass, _TILT)))
