"""The information, the Cramér–Rao bound and the bias of a maximum-likelihood estimator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import reduce
from itertools import combinations_with_replacement, permutations, product

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import Partial, derivative
from ..algebra.forms import factored, length, shortest
from ..algebra.signs import Signs
from ..model.space import domains, signs_of
from ..record.estimation import Estimation, Record
from ..record.steps import Asymptotic, Hat, Line, N, Normalised, Prose, Slope, Step, Sub
from ..record.theory import Key, Theory
from .information import Means, symmetric
from .problem import density_of, listed
from .sampling import Sampling

LONGEST = 60  # leaves and functions; past that, quadrature says more than a formula
SHOWN = 90
_L = Symbol("ℓ")
Formulas = dict[Key, Expr]


def _mean(e: Expr, operator: str = "E") -> Expr:
    return density_of(e, operator=operator)


def derive(estimation: Estimation) -> Theory:
    family, unknowns = estimation.family, estimation.unknowns
    p, formulas = density_of(family.variable), Formulas()
    steps = [Step(("The family",), (Line(p, family.density),), (Normalised(),))]
    absent = {"exact_bias": "No sampling distribution of the estimate was found"}
    means = None
    if obstacle := _obstacle(estimation):
        # They may still hold where the density falls to 0 fast enough at an end that moves.
        verb = "need" if family.support.free_symbols & set(estimation.equations) else "do"
        words = ("The family is not regular: ", *obstacle, ". So the Cramér–Rao bound and the "
                 "expansion in 1/", N, f" {verb} not hold")  # fmt: skip
        steps.append(Step(words))
        absent |= dict.fromkeys(("fisher", "covariance", "bound", "bias"), "".join(map(str, words)))
    else:
        means = Means(family, unknowns)
        steps += _information(means, formulas)
        if means.kinked:
            words = ("The density has a kink that moves with the unknowns, so the likelihood has "
                     "no third derivative, and the bias no expansion in 1/", N)  # fmt: skip
            steps.append(Step(words))
            absent["bias"] = "".join(map(str, words))
        else:
            steps.append(_bias(means, formulas))
    sampling = Sampling(estimation, means)
    exact, needs = _exact(sampling, formulas)
    shared = {each.name: getattr(estimation, each.name) for each in fields(Record)}
    shared |= {"method": "theory", "steps": (*steps, *exact)}
    return Theory(
        **shared,
        estimation=estimation,
        formulas=formulas,
        absent=absent,
        needs=needs,
    )


def unevaluated(record: Theory, key: Key) -> Expr:
    """What stands for a result with no formula: the information's integral, or else a symbol."""
    (kind, by), family = key, record.family
    if kind != "fisher":
        return Symbol(".".join([kind, *map(str, by)]), real=True)
    term = sp.Mul(*(sp.diff(family.density, u) for u in by)) / family.density
    over = sp.Sum if family.support.integer else sp.Integral
    return over(term, (family.variable, family.support.lo, family.support.hi))


def _obstacle(record: Estimation) -> Prose:
    if ends := [u for u in record.unknowns if u in record.family.support.free_symbols]:
        return ("its support moves with ", *listed(ends))
    if whole := [u for u in record.unknowns if domains(record.family)[u].integer]:
        return ("no derivative can be taken by the whole number ", *listed(whole))
    return ()


def _upright(e: Expr, signs: Signs) -> Expr:
    """The shortest form, with 1 − p for −(p − 1)."""

    def turned(term: Expr) -> Expr:
        pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(term)]
        flips = [base.is_Add and n.is_Integer and signs(base) == -1 for base, n in pairs]
        signed = zip(pairs, flips, strict=True)
        return sp.Mul(
            *(f for (b, n), flip in signed for f in (((-1) ** n, (-b) ** n) if flip else (b**n,)))
        )

    return sp.Add(*map(turned, sp.Add.make_args(shortest(e))))


def _total(terms: Iterable[Expr]) -> Expr:
    """A sum, cancelled term by term so that it stays small enough to factor."""
    return reduce(lambda total, term: factored(total + term), terms, sp.S.Zero)


def _usable(e: Expr | None) -> Expr | None:
    return None if e is None or e.has(Partial, sp.nan, sp.zoo) or length(e) > LONGEST else e


def _claims(formulas: Formulas, keys: Iterable[Key]) -> tuple[Asymptotic, ...]:
    named = ((".".join([kind, *map(str, by)]), formulas.get((kind, by))) for kind, by in keys)
    return tuple(Asymptotic(name, e) for name, e in named if e is not None)


def _index(letter: Symbol, unknowns: Sequence[Symbol], *by: Symbol) -> Expr:
    return Sub(letter, *by) if len(unknowns) > 1 else letter


def _information(means: Means, formulas: Formulas) -> list[Step]:
    unknowns, signs = means.unknowns, means.statistics.signs
    log_p = sp.log(density_of(means.family.variable))
    entries = {pair: _usable(e) for pair, e in means.information().items()}
    lines, (score, fisher, bound) = [], _letters(means, "sUg", "IFJ", "CVK")
    for (a, b), e in entries.items():
        s, t = (_index(score, unknowns, u) for u in (a, b))
        if e is not None:
            formulas["fisher", (a, b)] = formulas["fisher", (b, a)] = e = _upright(e, signs)
        lines.append(Line(_index(fisher, unknowns, a, b), _mean(s * t) if e is None else e))
    scores = {u: shortest(e) for u, e in zip(unknowns, means.scores, strict=True)}
    matrix = symmetric({pair: formulas.get(("fisher", pair)) for pair in entries}, unknowns)
    numerical = ". Where no formula was found, `fisher` uses quadrature" * (matrix is None)
    steps = [
        Step(
            ("The support is fixed, so each score of one observation, such as ",
             Slope(log_p, unknowns[0]), ", has mean 0"),
            tuple(Line(_index(score, unknowns, u), e) for u, e in scores.items()),
            tuple(Asymptotic(f"score.{u}", e) for u, e in scores.items()),
        ),
        Step(
            ("The Fisher information ", fisher, " of one observation is the scores' covariance"
             + ", which is minus the mean of their derivatives" * (not means.kinked) + numerical),
            tuple(lines),
            _claims(formulas, (("fisher", pair) for pair in entries)),
        ),
    ]  # fmt: skip
    lines = []
    if matrix is not None:
        determinant = factored(matrix.det(method="laplace"))
        inverse = matrix.adjugate(method="laplace")
        for (i, a), (j, b) in combinations_with_replacement(enumerate(unknowns), 2):
            e = _upright(factored(inverse[i, j]) / determinant / N, signs)
            formulas["covariance", (a, b)] = formulas["covariance", (b, a)] = e
            formulas |= {("bound", (a,)): e} if a == b else {}
            left = _mean(Hat(a), "Var") if a == b else density_of([Hat(a), Hat(b)], operator="Cov")
            lines += [Line(left, e, "≈")] if length(e) <= SHOWN else []
    reason = ("No unbiased estimator has a covariance below ", bound / N, ", where ", bound, " is "
              "the inverse of ", fisher, " (Cramér–Rao). As ", N, " grows, the estimate tends to a "
              "Gaussian with that covariance")  # fmt: skip
    claims = _claims(formulas, (("covariance", pair) for pair in entries))
    return [*steps, Step(reason, tuple(lines), claims)]


def _cox_snell(means: Means, formulas: Formulas) -> dict[Symbol, Expr]:
    """The biases, with the information's derivatives in place of the means of products."""
    unknowns, thirds = means.unknowns, dict[tuple[Symbol, ...], Expr]()
    if ("covariance", (unknowns[0], unknowns[0])) not in formulas:
        return {}
    for by in combinations_with_replacement(unknowns, 3):
        third = means(means.slope(-means.integrand(*by[:2]), by[2]))
        if third is None or third.has(Partial):
            return {}
        thirds |= dict.fromkeys(permutations(by), third)
    inverse = {by: N * formulas["covariance", by] for by in product(unknowns, repeat=2)}

    def pull(a: Symbol, b: Symbol, c: Symbol) -> Expr:
        slope = derivative(formulas["fisher", (a, b)], c)
        return -inverse[b, c] * factored(slope + thirds[a, b, c] / 2)

    pulls = {a: _total(pull(a, b, c) for b, c in inverse) for a in unknowns}
    totals = {a: _total(inverse[a, b] * pulls[b] for b in unknowns) for a in unknowns}
    return {a: _upright(e / N, means.statistics.signs) for a, e in totals.items()}


def _bias(means: Means, formulas: Formulas) -> Step:
    unknowns = means.unknowns
    r, t, u, bound = _letters(means, "rimo", "tjnq", "ukvw", "CVK")
    slopes = _mean(Sub(_L, r, t) * Sub(_L, u)) + _mean(Sub(_L, r, t, u)) / 2
    lines = [
        Line(_mean(Hat(a)) - a, Sub(bound, a, r) * Sub(bound, t, u) * slopes / N, "≈")
        for a in unknowns[:1]
    ]
    for a, e in _cox_snell(means, formulas).items():
        formulas["bias", (a,)] = e
        lines += [Line(_mean(Hat(a)) - a, e, "≈")] if length(e) <= SHOWN else []
    found = [("bias", (a,)) for a in unknowns]
    rest = ". `bias` evaluates it" + " by quadrature" * (found[0] not in formulas)
    return Step(
        ("The bias has a term in 1/", N, " (Cox and Snell), in which a subscript of ", _L, " = ",
         sp.log(density_of(means.family.variable)), " is a derivative, and ", *listed([r, t, u]),
         " are summed over the unknowns" + rest * (len(lines) <= len(unknowns))),
        tuple(lines),
        _claims(formulas, found),
    )  # fmt: skip


def _letters(means: Means, *choices: str) -> list[Symbol]:
    """From each choice, the first letter that the family does not use."""
    taken = {means.family.variable.name, *means.family.names}
    return [Symbol(next((c for c in each if c not in taken), each)) for each in choices]


def _exact(sampling: Sampling, formulas: Formulas) -> tuple[list[Step], tuple[Expr, ...]]:
    record, steps, needs = sampling.record, [], list[Expr]()
    for unknown, estimate in record.results.items() if sampling.is_sure else ():
        sampling.needs, sampling.lemmas = [], []
        if (mean := sampling.mean(estimate)) is None or mean.has(sp.nan, sp.zoo, Partial):
            continue
        signs, own = signs_of(record.family), list(dict.fromkeys(sampling.needs))
        formulas[key := ("exact_bias", (unknown,))] = bias = _upright(mean - unknown, signs)
        needs += own
        verdict = "has no bias" if bias == 0 else "has this exact mean"
        conditions = (part for need in own for part in (", if ", need, " > 0"))
        steps.append(
            Step(
                (
                    "Since ",
                    " and ".join(dict.fromkeys(sampling.lemmas)),
                    ", ",
                    Hat(unknown),
                    f" {verdict}",
                    *conditions,
                ),
                (Line(Hat(unknown), estimate), Line(_mean(Hat(unknown)), _upright(mean, signs))),
                _claims(formulas, [key]),
            )
        )
    return steps, tuple(dict.fromkeys(needs))
