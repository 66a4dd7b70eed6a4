"""The conjugate posterior of vectors and matrices, its evidence and its predictive density."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.features import lemma
from ...algebra.arrays.normal import gathered
from ...algebra.arrays.veil import Veil, with_logs_expanded
from ...algebra.features import exponentiated
from ...algebra.forms import length, shortest
from ...families.arrays import Match, recognise
from ...families.expect import Law, mean_and_variance
from ...families.shapes import Moment, shape
from ...model.domain import Domain
from ...model.prior import Prior
from ...record.inference import Closed, Inference, Named
from ...record.steps import Bayes, Claim, Line, N, Quantity, Step
from ...runtime import ModelError
from ..conjugate import integrated
from ..posterior import by_bayes, defined, evidence, giving, needing, predicted, staged
from ..problem import SAMPLE, Problem, density_of, listed, opening
from .conjugate import Found, conjugacy, weighed


def derive(prior: Prior) -> Inference:
    """Derive what N independent observations make of the prior."""
    problem = Problem.of(prior.family, prior.unknowns, prior)
    if (found := conjugacy(problem, prior.log_density)) is None:
        raise ModelError(
            f"No family of the catalogue is this prior times the {prior.family.name} likelihood, "
            "and a model with vectors or matrices has no quadrature. Use derive_map for the "
            "posterior's mode, or prior='conjugate'."
        )
    work = _Work(problem, found)
    bayes = by_bayes(problem, problem.statistics.moving(gathered(N * problem.objective)))
    steps = [*opening(problem), bayes, *work.stages(), evidence(prior, found.log_mass)]
    for unknown in problem.unknowns:
        steps += work.marginal(unknown)
    steps += work.predictive()
    conditionals = {u: match.log_density(found.signs) for u, match in reversed(found.stages)}
    return Inference(
        method="posterior",
        family=prior.family,
        prior=prior,
        unknowns=prior.unknowns,
        log_density=problem.log_density,
        statistics=tuple(problem.statistics.by_symbol.values()),
        mean=problem.mean,
        limits={},
        steps=tuple(steps),
        updates=found.updates,
        ranges=found.ranges,
        needs=tuple(need for _, match in found.stages for need in match.needs),
        named=work.named,
        closed=Closed(found.log_mass, conditionals, work.marginals, work.log_predictive),
    )


class _Work:
    """The steps that follow from a recognised posterior, and the formulas that they give."""

    def __init__(self, problem: Problem, found: Found) -> None:
        self.problem, self.found, self.signs = problem, found, found.signs
        self.joint = sp.Add(*(match.log_density(self.signs) for _, match in found.stages))
        self.named: dict[str, Named] = {}
        self.marginals: dict[Symbol, Expr] = {}
        self.log_predictive: Expr | None = None

    def stages(self) -> Iterator[Step]:
        stages, shown = self.found.stages, set[Symbol]()
        whole = sp.Mul(*(match.density for _, match in stages))
        for unknown, match, given, key, reason in staged(stages):
            self.named[key] = match.named
            if not given:
                self.marginals[unknown] = match.log_density(self.signs)
            new = match.density.free_symbols - shown
            lines = [Line(density_of(unknown, *given, SAMPLE), match.density)]
            lines += [defined(s, value) for s, value in self.found.updates.items() if s in new]
            shown |= new
            claims: tuple[Claim, ...] = Bayes(whole), Quantity("posterior.density", whole)
            yield Step(reason, tuple(lines), claims if unknown == stages[-1][0] else ())

    def marginal(self, unknown: Symbol) -> Iterator[Step]:
        box = self.found.box
        if unknown not in self.marginals:
            others = {u: domain for u, domain in box.items() if u != unknown}
            reason = ("Integrate out ", *listed(list(others)))
            found = self._average(self.joint, others, unknown, box[unknown], f"posterior.{unknown}")
            if found is None:
                yield Step(("No formula was found for the marginal posterior of ", unknown))
                return
            self.marginals[unknown], density, match = found
            yield Step(
                (*reason, *giving(match, unknown)),
                (Line(density_of(unknown, SAMPLE), density),),
                (Quantity("posterior.density", density, unknown),),
            )
        yield from self._moments("posterior", unknown, self.marginals[unknown], box[unknown])

    def predictive(self) -> Iterator[Step]:
        family = self.problem.family
        x, kernel = family.variable, self.joint + self.problem.log_density
        found = self._average(kernel, self.found.box, x, family.support, "predictive")
        if found is None:
            yield Step(("No formula was found for the predictive density",))
            return
        self.log_predictive, density, match = found
        yield predicted(x, density, match)
        yield from self._moments("predictive", x, found[0], family.support)

    def _average(
        self, kernel: Expr, over: Mapping[Symbol, Domain], v: Symbol, domain: Domain, key: str
    ) -> tuple[Expr, Expr, Match | None] | None:
        """The log-density and the density of v, with the others integrated out; and its family."""
        for _, log_density in integrated(kernel, over, self.signs, weighed):
            if (match := recognise(log_density, v, domain, self.signs)) is None or match.needs:
                log_density = with_logs_expanded(lemma(log_density, v), self.signs)
                return log_density, sp.exp(log_density), None
            self.named[key] = match.named
            log_density, veil = match.log_density(self.signs), Veil(self.signs)
            product = veil.lifted(exponentiated(veil(log_density), veil.signs))
            return log_density, min(match.density, product, key=length), match
        return None

    def _moments(self, kind: str, v: Symbol, log_density: Expr, domain: Domain) -> Iterator[Step]:
        if not domain.shape:
            moments = self._of_a_number(Law(v, log_density, domain))
        else:
            found = shape(log_density, v, domain, self.signs)
            moments = [found.mean, found.variance] if found else []
        own = v if kind == "posterior" else None
        names = [("mean", "E"), ("variance", "Cov" if domain.shape else "Var")]
        for (name, operator), moment in zip(names, moments, strict=False):
            if moment is not None:
                word = "covariance" if operator == "Cov" else name
                needs = tuple(need for need in moment[1] if Veil(self.signs).sign(need) != 1)
                yield Step(
                    (f"The {kind} {word}", *((" of ", v) if own else ()), *needing(needs)),
                    (Line(density_of(v, SAMPLE, operator=operator), moment[0]),),
                    (Quantity(f"{kind}.{name}", moment[0], own, needs),),
                )

    def _of_a_number(self, law: Law) -> list[Moment | None]:
        veil = Veil(self.signs)
        laws = [Law(law.variable, veil(law.log_density), law.domain)]
        return [
            each and (veil.lifted(shortest(each[0])), tuple(map(veil.lifted, each[1])))
            for each in mean_and_variance(law.variable, laws, veil.signs)
        ]
