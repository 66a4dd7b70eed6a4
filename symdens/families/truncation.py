"""A family cut to a part of its support."""

from __future__ import annotations

from itertools import islice

import sympy as sp
from sympy import Expr, oo

from ..algebra.evaluate import Undefined, context, converted, in_mpmath
from ..algebra.forms import factored, tidy
from ..model.domain import Domain, parse_domain
from ..model.family import MAX_NAME_LENGTH, Family
from ..model.parameters import reading
from ..model.space import members
from ..runtime import ModelError
from . import get
from .cumulative import by_the_tails, cdf_of

MOST_TERMS = 30  # integers whose masses are written out


def truncated(family: Family | str, support: object) -> Family:
    """The family, given that the variable lies in this interval or range of integers.

    >>> truncated("exponential", "[0, 5]").density
    lambda*exp(-lambda*x)/(1 - exp(-5*lambda))
    """
    whole = get(family) if isinstance(family, str) else family
    with reading("The truncated support"):
        cut, own = parse_domain(support, {}), whole.support
    if whole.has_arrays or cut.shape or own.free_symbols or cut.integer != own.integer:
        kind = "a range such as '1..oo'" if own.integer else "an interval such as '[0, 5]'"
        raise ModelError(
            f"Truncation takes {kind}, and a family of numbers whose support has no parameter. "
            "Otherwise derive with censored=True, and pass truncated=(low, high) to fit."
        )
    lower, upper = (cut if cut.lo > own.lo else own), (cut if cut.hi < own.hi else own)
    kept = Domain(lower.lo, upper.hi, lower.lo_closed, upper.hi_closed, own.integer)
    if not kept.lo < kept.hi:
        raise ModelError(f"{cut} leaves too little of the support, {own}. Widen it.")
    x, cdf = whole.variable, cdf_of(whole)
    options = _by_cdf(whole, kept, cdf) if cdf is not None else [(None, _summed(whole, kept))]
    usable = (pair for pair in options if pair[1] is not None and _keeps_digits(whole, pair[1]))
    if (found := next(usable, None)) is None:
        raise ModelError(
            f"No formula was found that gives the mass of the {whole.name} family on {kept} "
            "without cancelling. Derive with censored=True, and pass truncated=(low, high) to fit."
        )
    cdf, mass = found
    return Family(
        whole.density / mass,
        support=kept,
        params=whole.params,
        variable=x,
        cdf=cdf,
        name=f"truncated {whole.name}"[:MAX_NAME_LENGTH],
    )


def _by_cdf(family: Family, kept: Domain, cdf: Expr) -> list[tuple[Expr | None, Expr | None]]:
    """The new cdf and the mass: as the cdf is written, and by way of each tail."""
    x, own, options = family.variable, family.support, []
    for each in by_the_tails(cdf):
        below = sp.S.Zero if kept.lo == own.lo else each.subs(x, kept.lo - int(own.integer))
        mass = tidy((sp.S.One if kept.hi == own.hi else each.subs(x, kept.hi)) - below)
        options += [(tidy(each - below) / m, m) for m in (mass, factored(mass))]
    return list(options)


def _keeps_digits(family: Family, mass: Expr) -> bool:
    """Whether the formula is as good in 40 digits as in 80, where the family is tested."""
    try:
        for member in islice(members(family), 6):
            rough, fine = (in_mpmath(mass, c)(converted(member, c)) for c in map(context, (40, 80)))
            if not abs(rough - fine) < 1e-25 * fine:
                return False
    except Undefined:
        return False
    return True


def _summed(family: Family, kept: Domain) -> Expr | None:
    """The mass of the integers that are kept, or 1 less that of the others, if either are few."""
    own = family.support

    def total(first: Expr, last: Expr) -> Expr:
        return sp.Add(*(family.density.subs(family.variable, k) for k in range(first, last + 1)))

    outer = [(own.lo, kept.lo - 1)] * (kept.lo != own.lo) + [(kept.hi + 1, own.hi)] * (
        kept.hi != own.hi
    )
    counts = sum(b - a + 1 for a, b in outer), kept.hi - kept.lo + 1
    if not own.integer or min(*counts, oo) > MOST_TERMS:
        return None
    return (
        1 - sp.Add(*(total(*r) for r in outer))
        if counts[0] < counts[1]
        else total(kept.lo, kept.hi)
    )
