"""Rewrite sums over entries in the forms that floats handle best, before they are lowered."""

from __future__ import annotations

from itertools import permutations

import sympy as sp
from sympy import Expr

from ...algebra.arrays.nodes import Array, Each, Entry, Scalar, Total, is_array, scalars
from ...algebra.forms import length
from ...algebra.stable import call


class LogSumExp(Scalar):
    """LogSumExp(f, size): the logarithm of the total of exp(f)."""


def careful(e: Expr) -> Expr:
    """An equal expression, in which 0·ln 0 is 0, and which overflows and cancels less."""
    if isinstance(e, Expr) and e.has(Total) and not is_array(e):
        e = _zero_times_log(e)
    e = _scaled_exponentials(e)
    return e.replace(lambda part: part.is_Add and part.is_commutative, _paired_gammas)


def _scaled_exponentials(e: Expr) -> Expr:
    """Take the total of exp(f) out of each exp(f) as a factor, which a ratio then cancels."""
    sums = {t.args[0]: t.args[1] for t in e.atoms(Total) if isinstance(t.args[0], sp.exp)}

    def scaled(part: Expr) -> Expr:
        term, size = part.args
        for factor in (f for f in sp.Mul.make_args(term) if f in sums):
            level = LogSumExp(factor.exp, size)
            if factor == term and isinstance(part, Total):
                return sp.exp(level)
            return sp.exp(level) * part.func(term / factor * sp.exp(factor.exp - level), size)
        return part

    return e.replace(lambda part: isinstance(part, Total | Each), scaled) if sums else e


def _vanishing_log(term: Expr) -> Expr | None:
    """The factor ln u, if u is 0 where an entry is on an end of its range."""
    for log in (factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)):
        for entry in scalars(log):
            if isinstance(entry, Entry) and isinstance(array := entry.args[0], Array):
                ends = (end for end in (array.facts.lo, array.facts.hi) if end.is_finite)
                if any(log.args[0].xreplace({entry: end}) == 0 for end in ends):
                    return log
    return None


def _zero_times_log(e: Expr) -> Expr:
    """One total for each such logarithm, since its weight may be 0 only as a whole."""
    weights: dict[tuple[Expr, Expr], Expr] = {}
    others = []
    for term in sp.Add.make_args(e):
        for total in (f for f in sp.Mul.make_args(term) if isinstance(f, Total)):
            if (log := _vanishing_log(total.args[0])) is not None:
                key = log.args[0], total.args[1]
                weights[key] = weights.get(key, 0) + term / total * total.args[0] / log
                break
        else:
            others.append(term)
    return sp.Add(*others, *(Total(_times_log(w, u), size) for (u, size), w in weights.items()))


def _times_log(weight: Expr, u: Expr) -> Expr:
    if weight.is_number:
        return weight * sp.log(u)
    return call("xlog1py", weight, u - 1) if u.as_coeff_Add()[0] == 1 else call("xlogy", weight, u)


def _paired_gammas(e: Expr) -> Expr:
    """ln Γ(a + d) − ln Γ(a), and the same of ψ, as functions of a and of a simpler d."""
    terms = {term.as_coeff_Mul()[1]: term.as_coeff_Mul()[0] for term in sp.Add.make_args(e)}
    for kind, name in ((sp.loggamma, "log_rising"), (sp.polygamma, "digamma_gap")):
        found = [f for f in terms if isinstance(f, kind) and f.args[:-1] in ((), (0,))]
        for high, low in permutations(sorted(found, key=sp.default_sort_key), 2):
            gap, weight = high.args[-1] - low.args[-1], terms[high]
            if weight == -terms[low] and length(gap) < length(high.args[-1]):
                pair = call(name, low.args[-1], gap)
                return _paired_gammas(e + weight * (pair - high + low))
    return e
