"""Put a formula in place of a vector or a matrix, and find the domains of its new names."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import product

from sympy import Expr, Symbol

from ...algebra.arrays.nodes import DEFINITE, Entry, Ones, Total, is_array, shape_of
from ...algebra.arrays.normal import normal
from ...algebra.arrays.veil import Veil
from ...algebra.signs import Signs
from ...runtime.errors import ModelError
from ..domain import WORDS, Domain, parse_domain
from ..formula import adopt, names_in
from ..vocabulary import shown
from .vocabulary import described


def arrays_among(domains: Mapping[str, object]) -> dict[str, Symbol]:
    """A symbol for each name whose domain holds arrays."""
    return {name: symbol for name, d in domains.items() if is_array(symbol := _symbol(name, d))}


def _symbol(name: str, domain: object) -> Symbol:
    with suppress(ModelError):  # an end may mention a name; `declare` reports any real fault
        return parse_domain(domain, {}).symbol(name)
    return Symbol(name, real=True)


def shaped(value: Expr, domain: Domain) -> Expr:
    """The value, if it has the domain's shape. A number stands for a vector of that number."""
    if len(domain.shape) == 1 and not is_array(value):
        return value * Ones(*domain.shape)
    if shape_of(value) != shape_of(domain.symbol("value")):
        raise ModelError(
            f"{shown(value)} is {described(value)}, which is no member of {domain}. A multiple of "
            "the identity is written c*eye(l), and arrays of numbers are passed to `fit`."
        )
    return value


def contains(domain: Domain, value: Expr) -> bool | None:
    """Whether a value of the right shape is a member, or None where that is not seen."""
    if not domain.shape:
        return domain.contains(value)
    veil = Veil(Signs({}))
    if domain.definite:
        return veil.definite(value) == DEFINITE or None
    entry = normal(Entry(value)) if len(domain.shape) == 1 else Symbol("entry", real=True)
    gaps = domain.gaps(entry)[: 1 if domain.total else None]
    total = domain.total is None or normal(Total(entry, domain.shape[0])) == domain.total
    return (total and all(veil.sign(gap) == 1 for gap in gaps)) or None


def new_domains(
    old: Mapping[Symbol, Domain],
    values: Mapping[Symbol, object],
    given: Mapping[str, object],
    sizes: Mapping[str, Symbol],
) -> dict[str, object]:
    """`given`, and a domain for each new name in the value of an array.

    A new name is a number if it can be, and else an array like the one replaced.
    """
    found = dict(given)
    for symbol in (each for each in values if old[each].shape):
        domain, names = old[symbol], [n for n in names_in(values[symbol]) if n not in sizes]
        found |= {symbol.name: domain} if symbol.name in set(names) - set(found) else {}
        known = {s.name: d for s, d in old.items() if s not in values} | found
        new = [name for name in names if name not in known]
        number = WORDS["positive"] if domain.definite else domain.entry
        choices = []
        for choice in product((domain, number), repeat=len(new)) if 0 < len(new) <= 3 else ():
            trial = known | dict(zip(new, choice, strict=True))
            with suppress(ModelError):
                symbols = {name: _symbol(name, each) for name, each in trial.items()}
                value = adopt(values[symbol], symbols | dict(sizes))
                if is_array(value) and contains(domain, shaped(value, domain)):
                    choices.append(choice)
        fewest = min((choice.count(domain) for choice in choices), default=0)
        if len(choices := [each for each in choices if each.count(domain) == fewest]) == 1:
            found |= zip(new, choices[0], strict=True)
        elif new:
            example = ", ".join(f"{name!r}: ..." for name in new)
            raise ModelError(
                f"No domain for {', '.join(new)} follows simply from the value of {symbol}. "
                f"State the domains in the call: params={{{example}}}."
            )
    return found
