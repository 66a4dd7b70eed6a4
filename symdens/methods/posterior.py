"""The posterior, the evidence and the predictive density: recognised, or left to quadrature."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import expand_logs
from ..algebra.features import ONE, exponentiated, features
from ..algebra.forms import expanded, factored, length, shortest
from ..families.expect import Law, expectation, mean_and_variance
from ..families.recognise import Match, recognise
from ..model.domain import Domain
from ..model.prior import Prior
from ..model.space import hulls
from ..record.inference import Closed, Inference, Named
from ..record.steps import Bayes, Claim, Line, LogPosterior, Moments, N, Prose, Quantity, Step
from ..runtime import ModelError
from . import order
from .conjugate import Conjugacy, Stages, conjugacy, constant, integrated, room
from .problem import LOGLIK, SAMPLE, Problem, density_of, listed, opening

MOST_INTEGRATED = 2  # unknowns, by quadrature
LONGEST_MOMENT = 60  # leaves and functions; a longer formula explains nothing


def derive(prior: Prior) -> Inference:
    """Derive what N independent observations make of the prior."""
    problem = Problem.of(prior.family, prior.unknowns, prior)
    box, lines, _ = room(problem)
    steps = [*opening(problem), _bayes(problem)]
    steps += [Step(order.HOLDS, tuple(lines))] if lines else []
    found = conjugacy(problem, prior.log_density)
    work = _Work(problem, prior, found) if found else None
    steps += work.steps() if work else [_unrecognised(problem, prior)]
    if moments := _own_moments(problem):
        x, reason = prior.family.variable, "The predictive moments average those of one observation"
        pairs = zip(("E", "Var"), moments, strict=True)
        own = tuple(Line(density_of(x, *prior.unknowns, operator=name), e) for name, e in pairs)
        steps.append(Step((reason,), own, (Moments(*moments),)))
    steps += work.predictive_moments() if work else []
    if len(box) > MOST_INTEGRATED and not (work and work.closed):
        raise ModelError(
            f"No conjugate form was found for this prior and the {prior.family.name} likelihood, "
            f"and quadrature takes at most {MOST_INTEGRATED} unknowns, not {len(box)}. "
            "Use derive_map for the posterior's mode, or declare some parameters known."
        )
    record = Inference(
        method="posterior",
        family=prior.family,
        prior=prior,
        unknowns=prior.unknowns,
        log_density=problem.log_density,
        statistics=tuple(problem.statistics.by_symbol.values()),
        mean=problem.mean,
        limits={u: d for u, d in box.items() if problem.statistics.within(d.lo, d.hi)},
        steps=tuple(steps),
        moments=moments,
    )
    if not (found and work):
        return record
    return replace(
        record,
        updates=found.updates,
        ranges=found.ranges,
        needs=found.needs,
        named=work.named,
        closed=work.closed,
    )


def _bayes(problem: Problem) -> Step:
    """Bayes's theorem, with the terms collected by how they hold the first unknown."""
    assert problem.prior
    statistics, unknowns = problem.statistics, problem.unknowns
    kernel = N * problem.mean + problem.prior.log_density
    shown = sp.Add(*(N * t for t in sp.Add.make_args(statistics.moving(problem.mean))))
    shown += N * problem.penalty
    if len(unknowns) == 1 and statistics.suffice(kernel):
        parts = features(kernel, unknowns[0], statistics.signs)
        shown = sp.Add(*(f * statistics.neat(c) for f, c in parts.items() if f != ONE))
    return by_bayes(problem, shown)


def by_bayes(problem: Problem, shown: Expr) -> Step:
    """The step that gives the log-posterior, but for a constant."""
    reason = ("By Bayes's theorem, the log-posterior is ", N * LOGLIK, " plus the log-prior")
    line = Line(sp.log(density_of(problem.unknowns, SAMPLE)), shown + Symbol("const"))
    return Step((*reason, ", but for a constant"), (line,), (LogPosterior(shown / N),))


def _own_moments(problem: Problem) -> tuple[Expr, ...]:
    """The likelihood's mean and variance, if formulas give them for all parameters."""
    x = problem.family.variable
    law = Law(x, problem.log_density, problem.family.support)
    found = mean_and_variance(x, [law], problem.statistics.signs)
    sure = [each[0] for each in found if each and not each[1]]
    return tuple(map(shortest, sure)) if len(sure) == 2 else ()


def _unrecognised(problem: Problem, prior: Prior) -> Step:
    statistics, kept = problem.statistics, problem.statistics.suffice(problem.mean)
    for unknown in problem.unknowns if kept else ():
        new, old = (
            features(e, unknown, statistics.signs) for e in (problem.mean, prior.log_density)
        )
        kept &= set(new) <= {*old, ONE}
    verdict = (
        "The posterior keeps the prior's features, but no family of the catalogue has them in "
        if kept
        else "The pair is not conjugate: no family of the catalogue has these features in "
    )
    method = (
        ". So `fit` finds the evidence, the moments and the predictive density by adaptive "
        "quadrature in log space"
    )
    return Step((verdict, *listed(problem.unknowns), method))


def is_of(named: Named, variable: Symbol) -> Prose:
    """The end of a sentence that names the family."""
    where: Prose = () if named.of == variable else (" in ", named.of)
    return (f"the `{named.family}` family", *where, *[", truncated"] * named.truncated)


def with_its(params: Mapping[str, Expr]) -> Prose:
    """The clause that gives a named family's parameters."""
    lines = [defined(Symbol(name), value) for name, value in params.items()]
    words = [word for line in lines for word in (", ", line.left, " = ", line.right)]
    return (", with its ", *words[1:]) if words else ()


def staged(stages: Stages) -> Iterator[tuple[Symbol, Match, list[Symbol], str, Prose]]:
    """Each stage, the later unknowns that it is given, its key among the results, and its words."""
    for i, (unknown, match) in enumerate(stages):
        given = [u for u, _ in stages[i + 1 :] if match.density.has(u)]
        key = f"posterior.{unknown}" if len(stages) > 1 else "posterior"
        start: Prose = ("With ", stages[i - 1][0], " integrated out, the") if i else ("The",)
        reason = (*start, " features in ", unknown, " are those of ", *is_of(match.named, unknown))
        key += "".join(f"|{u}" for u in given)
        yield unknown, match, given, key, (*reason, ". Match the coefficients")


def needing(needs: tuple[Expr, ...]) -> Prose:
    bounds: dict[Expr, Expr] = {}
    for number, rest in (need.as_content_primitive()[1].as_coeff_Add() for need in needs):
        bounds[rest] = max(-number, bounds.get(rest, -number))
    clauses = [(rest, " > ", bound) for rest, bound in bounds.items()]
    return tuple(w for i, c in enumerate(clauses) for w in (" and " if i else ", if ", *c))


def defined(symbol: Expr, value: Expr) -> Line:
    """σ² = v, and not σ = √v."""
    parts = sp.Mul.make_args(value)
    rooted = any(f.is_Pow and abs(f.exp) == sp.S.Half and f.free_symbols for f in parts)
    if rooted and value.is_commutative:
        return Line(symbol**2, sp.Mul(*(f**2 for f in parts)))
    return Line(symbol, value)


def evidence(prior: Prior, log_mass: Expr) -> Step:
    left = sp.log(density_of(SAMPLE))
    if prior.normalised:
        reason = "The evidence is prior × likelihood over the posterior, at any point"
        return Step((reason,), (Line(left, log_mass),), (Quantity("log_evidence", log_mass),))
    reason = (
        "The evidence is the mass of prior × likelihood over that of the prior, which `fit` "
        "computes. An improper prior has no evidence"
    )
    return Step(
        (reason,), (Line(sp.log(Symbol("mass")), log_mass),), (Quantity("log_mass", log_mass),)
    )


def giving(match: Match | None, variable: Symbol) -> Prose:
    return (
        (". That gives ", *is_of(match.named, variable), *with_its(match.values)) if match else ()
    )


def predicted(x: Symbol, density: Expr, match: Match | None) -> Step:
    reason = "One more observation leaves the features as they are, so its density, "
    reason += "averaged over the posterior, is a ratio of two masses"
    line = Line(density_of(x, SAMPLE), density)
    return Step((reason, *giving(match, x)), (line,), (Quantity("predictive.density", density),))


class _Work:
    """The steps that follow from a recognised posterior, and the formulas that they give."""

    def __init__(self, problem: Problem, prior: Prior, found: Conjugacy) -> None:
        self.problem, self.prior, self.found = problem, prior, found
        self.x, self.signs, self.laws = problem.family.variable, found.signs, found.laws
        self.joint = sp.Add(*(law.log_density for law in self.laws))
        self.named: dict[str, Named] = {}
        self.marginals = {self.laws[-1].variable: self.laws[-1].log_density}
        self.predictive: Expr | None = None
        self.closed: Closed | None = None

    def steps(self) -> list[Step]:
        steps = list(self._posterior())
        if not self.found.normalised:
            return [*steps, Step(("Its mass there has no formula, so `fit` uses quadrature",))]
        log_mass = self._log_mass()
        steps.append(evidence(self.prior, log_mass))
        for unknown in self.problem.unknowns:
            steps += self._marginal(unknown)
            steps += self._moments("posterior", unknown, self.laws)
        steps += self._predictive()
        # A difference of two values of a cdf may have no digits left, so quadrature takes that.
        whole = all(match.cut is None for _, match in self.found.stages)
        if whole and len(self.marginals) == len(self.laws):
            conditionals = {law.variable: law.log_density for law in reversed(self.laws)}
            self.closed = Closed(log_mass, conditionals, self.marginals, self.predictive)
        return steps

    def _posterior(self) -> Iterator[Step]:
        stages = self.found.stages
        shown: set[Symbol] = set()
        for unknown, match, given, key, reason in staged(stages):
            self.named[key], domain = match.named, self.found.box[unknown]
            left = density_of(unknown, *given, SAMPLE)
            lines = [Line(left, match.density, "∝" if match.share is None else "=")]
            used = match.density.free_symbols | domain.free_symbols
            lines += [defined(s, v) for s, v in self.found.updates.items() if s in used - shown]
            lines += [Line(unknown, domain.lo, "≥")] if domain.lo in self.found.updates else []
            lines += [Line(unknown, domain.hi, "≤")] if domain.hi in self.found.updates else []
            shown |= used
            whole = sp.Mul(*(each.density for _, each in stages))
            claims: tuple[Claim, ...] = (Bayes(whole),)
            claims += (Quantity("posterior.density", whole),) if self.found.normalised else ()
            last = unknown == stages[-1][0]
            yield Step((*reason, *needing(match.needs)), tuple(lines), claims if last else ())

    def _log_mass(self) -> Expr:
        """The constants of prior × likelihood, less those of the posterior."""
        problem, variables = self.problem, [law.variable for law in self.laws]
        statistics = problem.statistics
        free = problem.log_density.as_independent(*variables, as_Add=True)[0]
        base = statistics.mean(free.as_independent(self.x, as_Add=True)[1])
        kernel = N * (problem.mean - base) + self.prior.log_density
        gap = constant(kernel, variables, self.signs) - constant(self.joint, variables, self.signs)
        weights: dict[Expr, Expr] = {}
        for term in sp.Add.make_args(expanded(gap)):
            function = sp.Mul(*(f for f in sp.Mul.make_args(term) if f.is_Function))
            weights[function] = weights.get(function, 0) + term / function
        rest = weights.pop(ONE, sp.S.Zero).xreplace(self.found.updates)
        logs = (f * min(c, factored(c), key=length) for f, c in weights.items())
        return sp.Add(*logs) + statistics.neat(rest) + expanded(N * base)

    def _marginal(self, unknown: Symbol) -> Iterator[Step]:
        box = self.found.box
        if unknown in self.marginals:
            return
        others = {u: domain for u, domain in box.items() if u != unknown}
        for stages, log_density in integrated(self.joint, others, self.signs):
            if log_density is None or any(match.needs or match.cut for _, match in stages):
                continue
            density, match = self._named(log_density, unknown, box[unknown], f"posterior.{unknown}")
            self.marginals[unknown] = match.log_density(self.signs) if match else log_density
            yield Step(
                ("Integrate out ", *listed(list(others)), *giving(match, unknown)),
                (Line(density_of(unknown, SAMPLE), density),),
                (Quantity("posterior.density", density, unknown),),
            )
            return

    def _named(
        self, log_density: Expr, v: Symbol, domain: Domain, key: str
    ) -> tuple[Expr, Match | None]:
        """The density in the catalogue's form if it has one, and else as a product."""
        match = recognise(log_density, v, domain, self.signs, cut=False)
        if match is None or match.needs:
            return exponentiated(log_density, self.signs), None
        self.named[key] = match.named
        return match.density, match

    def _moments(
        self, kind: str, v: Symbol, laws: list[Law], first: Law | None = None
    ) -> Iterator[Step]:
        laws = [first, *laws] if first else laws
        mean, variance = mean_and_variance(v, laws, self.signs)
        if mean and len(laws) > 1 and not self.signs(v):
            # Means of means give the mean only if |v| has one too.
            spread = self._mean_spread(v, laws) or variance
            mean = spread and (mean[0], (*mean[1], *spread[1]))
        found = {"mean": mean} | ({"variance": variance} if variance else {})
        for (name, moment), operator in zip(found.items(), ("E", "Var"), strict=False):
            if moment is None or length(value := shortest(moment[0])) > LONGEST_MOMENT:
                yield Step((f"The {kind} {name} of ", v, " is left to quadrature"))
                return
            yield Step(
                (
                    f"The {kind} {name}",
                    *(() if first else (" of ", v)),
                    *needing(moment[1]),
                ),
                (Line(density_of(v, SAMPLE, operator=operator), value),),
                (Quantity(f"{kind}.{name}", value, None if first else v, moment[1]),),
            )

    def predictive_moments(self) -> Iterator[Step]:
        if self.predictive is not None:
            own = Law(self.x, self.problem.log_density, self.problem.family.support)
            yield from self._moments("predictive", self.x, self.laws, own)

    def _mean_spread(self, v: Symbol, laws: list[Law]) -> tuple[Expr, tuple[Expr, ...]] | None:
        """The mean, under the last law, of the standard deviation under the others."""
        variance = mean_and_variance(v, laws[:-1], self.signs)[1]
        if variance is None or variance[1]:
            return None
        return expectation(sp.sqrt(factored(variance[0])), laws[-1:], self.signs)

    def _predictive(self) -> Iterator[Step]:
        problem, x, family = self.problem, self.x, self.problem.family
        reach, box = hulls(family, problem.unknowns)[0], dict(self.found.box)
        signs = self.signs.within({x: (reach.lo, reach.hi)})
        for unknown in (u for u in box if u in family.support.free_symbols):
            domain = order.room(unknown, box[unknown], family, problem.statistics)[0]
            extremes = {s.symbol: x for s in problem.statistics.within(domain.lo, domain.hi)}
            box[unknown] = replace(
                domain, lo=domain.lo.xreplace(extremes), hi=domain.hi.xreplace(extremes)
            )
        # Where x moves both ends of a range they may cross, and no one formula holds.
        crossing = any(d.lo.has(x) and d.hi.has(x) for d in box.values())
        kernel = self.joint + problem.log_density
        for stages, log_density in () if crossing else integrated(kernel, box, signs):
            # A whole family lacks what it needs only where its mass is infinite, and this is not.
            sure = box == self.found.box and not any(match.cut for _, match in stages)
            if log_density is None or (any(match.needs for _, match in stages) and not sure):
                continue
            density, match = self._named(expand_logs(log_density, signs), x, reach, "predictive")
            self.predictive = match.log_density(signs) if match else shortest(log_density)
            yield predicted(x, density, match)
            return
        yield Step(("The predictive density is left to quadrature",))
