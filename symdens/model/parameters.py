"""Declare parameters, and carry their domains through a reparametrisation."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from ..runtime.errors import ModelError
from ..runtime.inputs import OPTIONS
from .arrays import substitution
from .domain import Domain, parse_domain, sizes_in
from .formula import adopt, names_in
from .vocabulary import shown

MAX_PARAMETERS = 12
# The sample size, the options of `fit`, and the options of calling a family.
RESERVED = ("N", *OPTIONS, "data", "name", "variable", "params")


@contextmanager
def reading(part: str) -> Iterator[None]:
    """Say, in front of any ModelError, which part of a family it concerns."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{part}: {error}") from None


def checked_name(given: object, role: str) -> str:
    """Return the name of a variable or parameter, given as text or as a Symbol."""
    name = given.name if isinstance(given, sp.Symbol) else given
    if not (isinstance(name, str) and name.isidentifier() and all(map(_is_letter, name))):
        raise ModelError(
            f"A {role}'s name is a letter followed by letters, digits or underscores, "
            f"but {shown(given)} is not. Rename it, for example to 'theta_1'."
        )
    if name in RESERVED:
        raise ModelError(
            f"A {role} cannot be called {name!r}: the names {', '.join(RESERVED)} are reserved "
            "for the sample size and for options. Rename it."
        )
    return name


def by_name(params: object) -> dict[str, object]:
    """Check the names in a mapping from parameters to domains."""
    if not isinstance(params, Mapping):
        raise ModelError(
            f"params maps each name to its domain, but is the {type(params).__name__} "
            f"{shown(params)}. Write, for example, params={{'theta': 'positive'}}."
        )
    return {checked_name(name, "parameter"): domain for name, domain in params.items()}


def sizes_of(domains: Iterable[object]) -> dict[str, sp.Symbol]:
    """The sizes that these domains declare, by name."""
    return {checked_name(size, "size"): size for each in domains for size in sizes_in(each)}


def declare(
    params: Mapping[str, object],
    variable: str,
    support: object = None,
    most: int | None = MAX_PARAMETERS,
) -> dict[sp.Symbol, Domain]:
    """Give each parameter, in order, its domain and a symbol with the assumptions that follow."""
    if most is not None and len(params) > most:
        raise ModelError(
            f"A family has at most {MAX_PARAMETERS} parameters, but this has {len(params)}. "
            "Put numbers in place of some."
        )
    sizes = sizes_of([support, *params.values()])
    for name in (name for name in sizes if name in params):
        raise ModelError(
            f"{name} is a size, which its domain declares and `fit` takes from the data. "
            "Remove it from params."
        )
    _check_distinct(variable, [*params, *sizes])
    symbols = {name: sp.Symbol(name, real=True) for name in params} | sizes

    def domain_of(name: str) -> Domain:
        with reading(f"The domain of {name}"):
            return parse_domain(params[name], symbols)

    needs = {n: sorted({s.name for s in domain_of(n).free_symbols} - set(sizes)) for n in params}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        raise ModelError(
            f"Domains may not mention each other in a circle, as in {' → '.join(error.args[1])}. "
            "State the bound once, as in a: 'real', b: '(a, oo)'."
        ) from None
    domains = {}
    for name in order:
        domains[name] = domain_of(name)
        symbols[name] = domains[name].symbol(name)
    return {symbols[name]: domains[name] for name in params}


def reparametrise(
    old: Mapping[sp.Symbol, Domain],
    values: Mapping[sp.Symbol, object],
    given: Mapping[str, object],
    variable: str,
    support: Domain,
) -> tuple[dict[sp.Symbol, Domain], dict[sp.Symbol, sp.Expr]]:
    """Return the parameters left after a substitution, and each old one in terms of them.

    A new name takes its domain from `given`, or else from the parameter that it replaces.
    """
    kept = {s.name: s for s in old if s not in values}
    mentioned = [n for s in old for n in (names_in(values[s]) if s in values else [s.name])]
    sizes = sizes_of([support, *old.values(), *given.values()])
    mentioned = [name for name in mentioned if name not in sizes]
    names = [checked_name(n, "parameter") for n in dict.fromkeys([*mentioned, *given])]
    given = substitution.new_domains(old, values, given, sizes)
    draft = {n: kept[n] if n in kept and n not in given else sp.Symbol(n, real=True) for n in names}
    draft |= substitution.arrays_among(given)

    def images(symbols: Mapping[str, sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
        result = {}
        for symbol in old:
            with reading(f"The value of {symbol}"):
                value = adopt(values.get(symbol, symbol), {**symbols, **sizes})
                result[symbol] = substitution.shaped(value, old[symbol])
        return result

    image = images(draft)
    domains = {n: old[s].subs(image) for n, s in kept.items()} | dict(given)
    settled = set()  # the old parameters whose domains hold by construction
    for symbol in values:
        new = [s for s in image[symbol].free_symbols if s.name not in {*kept, *given, *sizes}]
        found = _preimage(image[symbol], new[0], old[symbol].subs(image)) if len(new) == 1 else None
        if found and domains.setdefault(new[0].name, found) == found:
            settled.add(symbol)
    if missing := [name for name in names if name not in domains]:
        raise _needs_domains(f"No domain for {', '.join(missing)} follows simply", missing)

    declared = declare({name: domains[name] for name in names}, variable, support)
    image = images({symbol.name: symbol for symbol in declared})
    for symbol in (s for s in values if s not in settled):
        domain = old[symbol].subs(image)
        inside = substitution.contains(domain, image[symbol])
        involved = sorted(s.name for s in image[symbol].free_symbols | domain.free_symbols)
        involved = [name for name in involved if name not in sizes]
        rule = f"{symbol} must lie in the domain {shown(domain)}"
        if inside is None and not involved and domain.free_symbols:
            raise ModelError(f"{rule} at every size. Keep it a name, and give its value to `fit`.")
        if inside is False or (inside is None and not involved):
            raise ModelError(f"{rule}, but is {shown(image[symbol])}. Give a value inside it.")
        if inside is None and not given.keys() & involved:
            raise _needs_domains(f"{rule}, and {shown(image[symbol])} may not", involved)
    return declared, image


def _preimage(expr: sp.Expr, unknown: sp.Symbol, domain: Domain) -> Domain | None:
    """Find the values of `unknown` that put `expr` in a domain, by undoing monotone steps."""
    if expr == unknown:
        return domain
    varying = [arg for arg in expr.args if arg.has(unknown)]
    if len(varying) != 1:
        return None
    (inner,) = varying
    others = [arg for arg in expr.args if arg != inner]
    ends = (domain.lo, domain.hi)
    if expr.is_Add and (not domain.integer or sp.Add(*others).is_integer):
        rising, ends = True, tuple(end - sp.Add(*others) for end in ends)
    elif domain.integer:
        return None
    elif expr.is_Mul and ((factor := sp.Mul(*others)).is_positive or factor.is_negative):
        rising = bool(factor.is_positive)
        ends = tuple(e / (sp.sign(factor) if e.is_infinite else factor) for e in ends)
    elif isinstance(expr, sp.log):
        rising, ends = True, tuple(map(sp.exp, ends))
    elif not domain.lo.is_nonnegative:
        return None
    elif isinstance(expr, sp.exp):
        rising, ends = True, tuple(-sp.oo if end == 0 else sp.log(end) for end in ends)
    elif expr.is_Pow and expr.exp.is_Rational and not expr.exp.is_even:
        rising = bool(expr.exp > 0)
        ends = tuple(sp.oo if e == 0 and not rising else e ** (1 / expr.exp) for e in ends)
    else:
        return None
    closed = (domain.lo_closed, domain.hi_closed)
    (lo, hi), (lo_closed, hi_closed) = (ends, closed) if rising else (ends[::-1], closed[::-1])
    undone = replace(domain, lo=lo, hi=hi, lo_closed=lo_closed, hi_closed=hi_closed)
    return _preimage(inner, unknown, undone)


def _needs_domains(reason: str, names: Iterable[str]) -> ModelError:
    example = ", ".join(f"{name!r}: ..." for name in names)
    return ModelError(f"{reason}. State the domains in the call: params={{{example}}}.")


def _is_letter(char: str) -> bool:
    return char.isalnum() or char == "_"


def _check_distinct(variable: str, params: Iterable[str]) -> None:
    """Refuse two names that would be one in Python, where `lambda` is spelled `lambda_`."""
    seen: dict[str, str] = {}
    for index, name in enumerate((variable, *params)):
        key = unicodedata.normalize("NFKC", name).removesuffix("_")
        if key in seen:
            raise ModelError(
                f"Each name may be used once, but the parameter {name!r} clashes with {seen[key]}. "
                "Rename one of them."
            )
        seen[key] = f"the {'parameter' if index else 'variable'} {name!r}"
