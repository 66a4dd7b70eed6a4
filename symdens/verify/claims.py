"""Judge a formula that a user claims for an estimate."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from types import ModuleType

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.arrays.nodes import Entry, Shape, Total, is_column, shape_of
from ..algebra.calculus import Event
from ..algebra.evaluate import NotReal, Undefined
from ..model.arrays.statistics import statistic_symbol
from ..model.arrays.vocabulary import described
from ..model.formula import adopt, parse
from ..model.space import signs_of
from ..model.statistics import Kind, Statistic
from ..model.vocabulary import named, suggestion
from ..record.censoring import Censored
from ..record.estimation import Estimation, Record
from ..record.steps import N
from ..record.verdicts import Verdict
from ..runtime import ModelError
from .cases import Trial, by_hand, is_outdone, sampled, scattered, solve
from .exact import Prover
from .oracle import NOT_REAL, Oracle

ENOUGH = 3
REDUCED = Verdict("proved", "Its difference from the derived formula reduces to zero.")
_EVENT = sp.Dummy("event", nonnegative=True)


def read(
    record: Record, claim: object, more: Iterable[Symbol], free: Collection[Symbol]
) -> tuple[Expr, list[Statistic]]:
    """A claim as an expression in statistics, and every statistic that it may mention.

    It may use `more` symbols. Of the variable and the unknowns, it may depend on the `free` ones.
    """
    x, statistics = record.family.variable, list(record.statistics)

    def over(kind: Kind) -> Callable[[Expr], Expr]:
        def recorded(term: Expr) -> Expr:
            term = term.xreplace({_EVENT: Event(x)})
            for each in statistics:
                if (each.kind, each.term) == (kind, term):
                    return each.symbol
            name = f"{kind}({term})"
            symbol = Symbol(name, real=True)
            if record.family.has_arrays:
                if kind == "cov" and not is_column(term):
                    raise ModelError(f"cov takes a vector, but {term} is {described(term)}.")
                symbol = statistic_symbol(name, kind, term, signs_of(record.family))
            statistics.append(Statistic(symbol, kind, term))
            return statistics[-1].symbol

        return recorded

    names = {
        s.name: s
        for s in (
            *(each.symbol for each in statistics),
            *record.family.names.values(),
            x,
            N,
            *more,
        )
    }

    if isinstance(record, Censored):
        names = dict.fromkeys(("event", "delta", "δ"), _EVENT) | names

    def added(term: Expr) -> Expr:
        """Over the sample; but over its entries, for a vector that holds no observation."""
        entries = is_column(term) and not term.has(x)
        return Total(Entry(term), shape_of(term)[0]) if entries else N * over("mean")(term)

    kinds: tuple[Kind, ...] = (
        ("cov", "var") if record.family.has_arrays else ("median", "min", "max")
    )
    functions = {"sum": added, "mean": over("mean")} | {kind: over(kind) for kind in kinds}
    e = parse(claim, names, functions) if isinstance(claim, str) else adopt(claim, names)
    for unknown in (u for u in record.unknowns if u not in free and e.has(u)):
        raise ModelError(
            f"That result does not depend on {unknown}, but the claim does. Remove it."
        )
    if e.has(x, _EVENT) and x not in free:
        bare = x if e.has(x) else _EVENT
        raise ModelError(
            f"That result is one value for the whole sample, but the claim has {bare} on its own. "
            f"Put it inside one of: {', '.join(f'{name}()' for name in functions)}."
        )
    return e, statistics


def _trials(record: Estimation, module: ModuleType) -> Iterator[Trial]:
    """Smallest and roundest first, so that the first counterexample is easy to recompute."""
    sizes = [size * (1 + len(record.equations)) + size % 2 for size in (3, 4, 7, 10, 25, 60)]
    sizes += [] if record.equations else [250]
    near_ends = sampled(record, module, sizes[1:4], seed=1, wide=True)
    loose = scattered(record, 6) if not record.equations else ()
    return chain(by_hand(record), loose, sampled(record, module, sizes), near_ends)


def require_shape(name: object, claim: Expr, shape: Shape) -> None:
    if claim != 0 and shape_of(claim) != shape:
        rows, columns = shape
        raise ModelError(
            f"{name} has the shape {rows}×{columns}, but the claim is {described(claim)}. "
            "Vectors are columns, so an outer product is a*transpose(b)."
        )


def no_result(name: str, results: Collection[str]) -> ModelError:
    return ModelError(
        f"There is no result called {name!r}.{suggestion(str(name), results)} "
        f"The results are: {', '.join(results)}."
    )


def read_estimate(
    record: Estimation, name: str, claim: object
) -> tuple[Symbol, Expr, list[Statistic]]:
    """The unknown of this name, and what `read` makes of a claim about it."""
    unknowns = {unknown.name: unknown for unknown in record.unknowns}
    if (unknown := named(str(name), unknowns)) is None:
        raise no_result(name, unknowns)
    e, statistics = read(record, claim, (), record.unknowns)
    if e == unknown:
        raise ModelError(f"The claim is {unknown} itself. Give a formula for it.")
    require_shape(unknown, e, shape_of(unknown))
    return unknown, e, statistics


def check(record: Estimation, module: ModuleType, name: str, claim: object) -> Verdict:
    """Compare the claim with the maximum of the likelihood, found from the density as given.

    Other unknowns in the claim stand for their estimates.
    """
    unknown, e, statistics = read_estimate(record, name, claim)
    oracle, prover = Oracle(record.family, record.prior), Prover(record.family, statistics)
    explicit = record.results[unknown]
    proved = prover.equal(e.xreplace(dict(record.results)), explicit)
    agreed, tied, undefined = 0, False, []
    for trial in _trials(record, module):
        if (case := solve(record, module, oracle, trial)) is None:
            continue
        data, best = case.data, case.estimate
        if is_outdone(case.fit, module):
            continue
        if record.direct and oracle.higher_nearby(data, best, record.unknowns):
            return Verdict("undecided", "The derived formula is not the maximum on a test sample.")
        constants = {symbol: best[symbol] for symbol in record.known}
        try:
            value = oracle.with_statistics(e, statistics, data, best)
        except Undefined as error:
            failure = oracle.refuted(data, constants, NOT_REAL, best[unknown])
            if isinstance(error, NotReal):
                return failure
            undefined.append(failure)  # a 0/0 on one special sample may be removable
            continue
        if abs(value - best[unknown]) > 1e-36 * oracle.size(best[unknown]):
            top, there = (oracle.height(data, point) for point in (best, best | {unknown: value}))
            if there - top > (slack := 1e-85 * (1 + abs(top))):
                return Verdict(
                    "undecided", "On a test sample the claim beats the derived estimate."
                )
            if top - there > slack:
                return oracle.refuted(
                    data, constants, value, best[unknown], consequence(oracle, top - there)
                )
            tied = True
        agreed += 1
        if proved and agreed == ENOUGH:
            break
    if agreed < ENOUGH:
        reason = f"Only {agreed} of the test samples have a maximum to compare with."
        return undefined[0] if undefined and not agreed else Verdict("undecided", reason)
    if proved:
        return REDUCED
    also = " On some it is another point of the same likelihood." if tied else ""
    return Verdict("checked", f"It is the maximum to 30 digits on {agreed} samples.{also}")


def consequence(oracle: Oracle, loss: sp.Float) -> str:
    if loss == oracle.c.inf:
        return "The claimed value is outside its domain, or leaves data outside the support."
    goal = "posterior" if oracle.prior else "likelihood"
    return f"The log-{goal} there is lower by {oracle.c.nstr(loss, 3)}."
