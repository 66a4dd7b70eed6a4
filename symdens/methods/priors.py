"""Read what the caller gave as a prior, and build the ones that come from the likelihood."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import count

import sympy as sp
from sympy import Symbol

from .. import families
from ..algebra.calculus import derivative, log_of
from ..algebra.features import ONE, exponentiated, features
from ..algebra.forms import length
from ..algebra.removable import written_out
from ..model.arrays import validate as arrays
from ..model.domain import WORDS, Domain
from ..model.family import Family
from ..model.formula import adopt, names_in
from ..model.parameters import reading
from ..model.prior import Factor, Prior, join
from ..model.space import hull
from ..model.validate import check_sign, validate
from ..model.vocabulary import shown
from ..runtime import ModelError
from .arrays import conjugate as conjugate_arrays
from .conjugate import Conjugacy, conjugacy
from .information import jeffreys
from .problem import Problem

WORDS_FOR_PRIORS = ("conjugate", "flat", "jeffreys")


def word(given: object) -> str:
    """The kind of prior that this names, or nothing."""
    text = given.strip().casefold() if isinstance(given, str) else ""
    return text if text in WORDS_FOR_PRIORS else ""


def build(likelihood: Family, given: Mapping[Symbol, object]) -> Prior:
    """Unknowns that are given the same word share one joint prior of that kind."""
    words = {unknown: word(value) for unknown, value in given.items()}
    taken, factors = {likelihood.variable.name, *likelihood.names}, []
    for value in given.values():  # a name that is made up here is none that the caller typed
        taken |= set(value.params if isinstance(value, Family) else re.findall(r"\w+", str(value)))
    for unknown in (u for u in given if not words[u]):
        with reading(f"The prior of {unknown}"):
            factors.append(_read(likelihood, unknown, given[unknown], taken))
        taken |= set(factors[-1].params)
    for kind in WORDS_FOR_PRIORS:
        unknowns = [u for u in likelihood.symbols.values() if words.get(u) == kind]
        if unknowns and kind == "conjugate":
            factors += _conjugate(likelihood, unknowns, taken)
        elif unknowns and kind == "jeffreys" and likelihood.has_arrays:
            raise ModelError(
                "Jeffreys's prior is not derived for a model with vectors or matrices. Give the "
                "prior as a formula, such as 'det(Sigma)^(-(l + 1)/2)', or as 'flat'."
            )
        elif unknowns:
            density = written_out(jeffreys(likelihood, unknowns)) if kind == "jeffreys" else ONE
            factors.append(_kernel(likelihood, unknowns, density, kind))
    return join(likelihood, factors)


def _kernel(
    likelihood: Family, unknowns: Sequence[Symbol], density: sp.Expr, origin: str
) -> Factor:
    return Factor(density, {u.name: likelihood.params[u.name] for u in unknowns}, {}, origin)


def _read(likelihood: Family, unknown: Symbol, given: object, taken: Set[str]) -> Factor:
    if isinstance(given, str):
        given = _from_catalogue(given, likelihood, unknown, taken) or given
    if isinstance(given, Family):
        (arrays.validate if given.has_arrays else validate)(given)
        return Factor.of(unknown.name, _resized(given, likelihood.params[unknown.name]))
    if not isinstance(given, str | sp.Expr):
        raise ModelError(
            f"It is the {type(given).__name__} {shown(given)}. Give a Family, a formula in the "
            f"parameters, or one of: {', '.join(map(repr, WORDS_FOR_PRIORS))}."
        )
    for name in (name for name in names_in(given) if name not in likelihood.names):
        raise ModelError(
            f"A formula may use the likelihood's parameters only, but this one has {name}. To "
            "declare hyperparameters, give a Family with params."
        )
    density = adopt(given, likelihood.names)
    others = {name: domain for name, domain in likelihood.params.items() if name != unknown.name}
    mentioned = {s.name for s in density.free_symbols}
    support = hull(likelihood.params[unknown.name], likelihood)
    params = {name: hull(d, likelihood) for name, d in others.items() if name in mentioned}
    if likelihood.has_arrays:
        arrays.check_sign(density, likelihood, unknown)
    else:
        check_sign(Family(density, support=support, params=params, variable=unknown))
    return _kernel(likelihood, [unknown], density, "formula")


def _resized(prior: Family, domain: Domain) -> Family:
    """The prior with the likelihood's names for its sizes."""
    pairs = zip(prior.support.shape, domain.shape, strict=False)
    sizes = {own: size for own, size in pairs if own.is_Symbol and own != size}
    return prior.resized(sizes) if sizes else prior


def _from_catalogue(
    text: str, likelihood: Family, unknown: Symbol, taken: Set[str]
) -> Family | None:
    """`gamma` or `gamma(alpha=2, beta=1)`. A parameter that is left out is renamed alpha_0."""
    call = re.fullmatch(r"\s*(\w+)\(([^=()]*,[^=()]*|[\d\s./]+)\)\s*", text)
    if call and call[1] in families.names():
        example = ", ".join(f"{name}=..." for name in families.get(call[1]).params)
        raise ModelError(f"Name each parameter, as in '{call[1]}({example})'.")
    match = re.fullmatch(r"\s*([^\W\d][\w\- ]*?)\s*(?:\((.*=.*|)\))?\s*", text, re.DOTALL)
    if (
        match
        and match[2] is None
        and match[1] in likelihood.params
        and match[1] in families.names()
    ):
        raise ModelError(
            f"{match[1]!r} is both a family of the catalogue and a parameter of the likelihood. "
            f"For the family, write '{match[1]}()'; for the formula, '1*{match[1]}'."
        )
    if match is None or (match[2] is None and re.split(r"\W", match[1])[0] in likelihood.params):
        return None
    family = _resized(families.get(match[1]), likelihood.params[unknown.name])
    values = dict(_keywords(match[2] or ""))
    rest = {
        name: _fresh(name, taken) for name in family.params if not {name, name + "_"} & set(values)
    }
    # In sigma/sqrt(kappa_0), sigma is the likelihood's, and kappa_0 is taken to be positive.
    domains: dict[str, Domain] = {}
    for key, value in values.items():
        names = [name for name in names_in(value) if name not in likelihood.sizes]
        if not (key in family.params and family.params[key].shape):
            domains |= {name: WORDS["positive"] for name in names if len(names) > 1}
        domains |= {
            n: hull(likelihood.params[n], likelihood) for n in names if n in likelihood.params
        }
    return family(name=None, variable=unknown, params=domains, **rest, **values)


def _fresh(stem: str, taken: Set[str]) -> str:
    """alpha_0, or else alpha2_0, and so on."""
    return next(name for i in count(1) if (name := f"{stem}{i if i > 1 else ''}_0") not in taken)


def _keywords(text: str) -> Iterator[tuple[str, str]]:
    for item in re.split(r",(?=\s*\w+\s*=(?!=))", text) if text else ():
        name, equals, value = item.partition("=")
        if not equals:
            raise ModelError(f"{shown(item)} has no name. Write each parameter as name=value.")
        yield name.strip(), value.strip()


def _conjugate(likelihood: Family, unknowns: Sequence[Symbol], taken: Set[str]) -> list[Factor]:
    """The family of the posterior under a flat prior; or else the likelihood of imagined data."""
    problem = Problem.of(likelihood, unknowns)
    if likelihood.has_arrays:
        if found_arrays := conjugate_arrays.conjugacy(problem, sp.S.Zero, "0", taken):
            return _factors(likelihood, found_arrays)
        raise ModelError(
            f"The catalogue has no conjugate prior for {', '.join(map(str, unknowns))} in the "
            f"{likelihood.name} likelihood. Give a prior, or declare a parameter known."
        )
    starts, signs = [sp.S.Zero], problem.statistics.signs
    if len(unknowns) == 1:  # it may be flat in a feature instead, as in 1/μ
        slopes = [derivative(f, unknowns[0]) for f in features(problem.mean, unknowns[0], signs)]
        starts += [
            log_of(sign * e, signs) for e in sorted(slopes, key=length) if (sign := signs(e))
        ]
    found = next(filter(None, (conjugacy(problem, start, "0", taken) for start in starts)), None)
    return _factors(likelihood, found) if found else [_imagined(problem, taken)]


def _factors(likelihood: Family, found: Conjugacy | conjugate_arrays.Found) -> list[Factor]:
    declared = {s.name: d for s, d in found.ranges.items()} | dict(likelihood.params)
    factors = []
    for unknown, match in found.stages:
        domain = found.box[unknown]
        used = (match.density.free_symbols | domain.free_symbols) - {unknown}
        params = {name: d for name, d in declared.items() if name in {s.name for s in used}}
        source, whole = None, match.share is not None
        sizes = {size for each in (domain, *params.values()) for size in each.sizes}
        if whole and used & set(likelihood.sizes.values()) <= sizes:
            source = Family(
                match.density,
                support=domain,
                params=params,
                variable=unknown,
                name=match.family.name,
            )
        factors.append(
            Factor(match.density, {unknown.name: domain}, params, "conjugate", whole, source)
        )
    return factors


def _imagined(problem: Problem, taken: Set[str]) -> Factor:
    """n₀ observations whose statistics are hyperparameters, as Diaconis and Ylvisaker have it."""
    family, statistics, unknowns = problem.family, problem.statistics, problem.unknowns
    moving = statistics.moving(problem.mean)
    if not statistics.suffice(moving) or family.support.free_symbols & set(unknowns):
        raise ModelError(
            f"The {family.name} likelihood has no sufficient statistics for "
            f"{', '.join(map(str, unknowns))} that a prior could share, so it has no conjugate "
            "prior. Give a prior, or declare a parameter known."
        )
    size = Symbol(_fresh("n", taken), positive=True)
    params, symbols = {size.name: WORDS["positive"]}, {}
    for each in statistics.within(moving):
        sign = statistics.signs(each.symbol)
        name = _fresh(each.symbol.name, taken)
        params[name] = WORDS[{1: "positive", -1: "negative"}.get(sign or 0, "real")]
        symbols[each.symbol] = Symbol(name, **params[name].assumptions)
    density = written_out(exponentiated(size * moving.xreplace(symbols), statistics.signs))
    return replace(_kernel(family, unknowns, density, "conjugate"), params=params)
