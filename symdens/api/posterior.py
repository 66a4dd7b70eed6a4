"""The derivation of a posterior."""

from __future__ import annotations

import sympy as sp

from ..record.inference import Inference, Named
from ..record.verdicts import Verdict
from ..runtime import Posterior
from ..verify import posterior, posterior_claims
from ..verify.arrays import posterior as array_posterior
from ..verify.contrast import Sides
from ..verify.whole import Checker
from .derivation import Derivation


class PosteriorDerivation(Derivation[Inference, Posterior]):
    """A derivation of the posterior, the evidence and the predictive distribution."""

    @property
    def results(self) -> dict[str, sp.Expr]:
        """Each result that has a formula, in `statistics` and the constants."""
        updates = dict(self.record.updates)
        found = {name: each.value for name, each in self.record.quantities.items()}
        return {name: e.xreplace(updates) for name, e in found.items() if name != "log_mass"}

    @property
    def updates(self) -> dict[str, sp.Expr]:
        """The rule for each hyperparameter of the posterior."""
        return {symbol.name: value for symbol, value in self.record.updates.items()}

    @property
    def distributions(self) -> dict[str, Named]:
        """The posterior, its marginals and the predictive, where the catalogue names them."""
        return dict(self.record.named)

    @property
    def closed_form(self) -> bool:
        """Whether the posterior is a family of the catalogue, with explicit parameters."""
        return bool(self.record.named)

    def _verifier(self, seed: int) -> Checker:
        home = array_posterior if self.record.family.has_arrays else posterior
        verifier: Checker = home.PosteriorVerifier(self.record, self.module, seed)
        return verifier

    def _check(self, name: str, claim: object) -> Verdict:
        check = array_posterior.check if self.record.family.has_arrays else posterior_claims.check
        return check(self.record, self.module, name, claim)

    def _sides(self, name: str, claim: object) -> Sides:
        result, e, statistics = posterior_claims.read_result(self.record, name, claim)
        right = self.record.updates.get(result.value) if result.kind == "update" else result.value
        return Sides(e, None if right is sp.nan else right, statistics, self.record.updates)
