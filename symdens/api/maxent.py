"""The derivation of a maximum-entropy density."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import sympy as sp

from .. import families
from ..codegen import maxent as generator
from ..methods import maxent
from ..model.constraints import read
from ..record.entropy import Maxent
from ..record.inference import Named
from ..record.verdicts import Verdict
from ..runtime.maxent import MaxEntropy
from ..verify.arrays import maxent as array_checker
from ..verify.contrast import Sides
from ..verify.maxent import claims, whole
from ..verify.whole import Checker
from .derivation import Derivation
from .limit import with_source


class MaxentDerivation(Derivation[Maxent, MaxEntropy]):
    """A derivation of the density of greatest entropy."""

    def fit(self, data: Any = None, /, **constants: Any) -> MaxEntropy:
        """The distribution, for these `constants` or with the features' means in a sample."""
        return super().fit(data, **constants)

    @property
    def results(self) -> dict[str, sp.Expr]:
        """The density, the entropy and the multipliers; with no closed form, in the multipliers."""
        problem, solved = self.record.problem, self.record.solved
        if solved:
            found = {symbol.name: value for symbol, value in solved.multipliers.items()}
            found = {"density": solved.density, "entropy": solved.entropy, **found}
        else:
            terms = (each.multiplier * each.mean for each in problem.each)
            found = {
                "density": problem.family.density,
                "entropy": 1 - problem.first - sp.Add(*terms),
            }
        return {name: maxent.at_the_values(problem, e) for name, e in found.items()}

    @property
    def equations(self) -> dict[str, sp.Expr]:
        """For each multiplier that has no formula, the expression that is 0."""
        return {symbol.name: e for symbol, e in self.record.equations.items()}

    @property
    def distribution(self) -> Named | None:
        """The family of the catalogue that has the density's features, if there is one."""
        if (named := self.record.named) is None:
            return None
        params = {n: maxent.at_the_values(self.record.problem, e) for n, e in named.params.items()}
        return Named(named.family, named.of, params)

    @property
    def closed_form(self) -> bool:
        """Whether the multipliers have formulas."""
        return self.record.solved is not None

    def _verifier(self, seed: int) -> Checker:
        home = array_checker if self.record.family.has_arrays else whole
        verifier: Checker = home.MaxentVerifier(self.record, self.module, seed)
        return verifier

    def _check(self, name: str, claim: object) -> Verdict:
        check = array_checker.check if self.record.family.has_arrays else claims.check
        return check(self.record, self.module, name, claim)

    def _sides(self, name: str, claim: object) -> Sides:
        e, right = claims.read(self.record, name, claim)
        return Sides(e, None if right is None else self.results[name])

    def _tests(self, name: str) -> str:
        return generator.tests(name, self._references[0])


def derive_maxent(
    support: object,
    constraints: object = MappingProxyType({}),
    *,
    base: object = None,
    params: Mapping[str, object] = MappingProxyType({}),
    variable: str = "x",
    name: str = "custom",
) -> MaxentDerivation:
    """Derive the density of greatest entropy on a support, given the means of some features.

    `constraints` maps each feature to a number or a formula in constants, or lists features whose
    means come later. With a `base` measure, the entropy is relative to it.

    >>> derive_maxent("positive", {"x": "m"}).results["density"]
    exp(-x/m)/m
    >>> round(derive_maxent("1..6", {"x": 4.5}).fit().entropy(), 6)
    1.613581
    """

    if isinstance(base, str) and base in families.names():
        base = families.get(base)

    def work() -> Maxent:
        return maxent.derive(read(support, constraints, base, params, variable, name))

    derivation = MaxentDerivation(*with_source(str(name), work))
    if not (derivation.constants or derivation.family.sizes):
        fit = derivation.fit()  # so no steps are shown for a problem that has no solution
        if not derivation.closed_form:
            numbers = fit.multipliers, -fit.relative_entropy
            derivation.record = maxent.with_numbers(derivation.record, *numbers)
    return derivation
