"""The pictures of a derivation: of the caller's data, or else of a typical example."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
from sympy import Rational

from ..model import space
from ..model.arrays import space as array_space
from ..model.family import Family
from ..report import tables
from ..runtime import NoSolutionError, SymdensError
from ..runtime.plots.laws import shape_of
from ..verify.arrays.cases import given

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .derivation import Derivation

Constants = Mapping[str, Any]
SIZE = 100  # of an example
TRIES = 12
_POINT = {
    "density": "The fitted distribution over the data",
    "qq": "The quantiles of the data against those of the fit",
    "density qq": "The fitted distribution over the data, and their Q–Q plot",
    "likelihood": "The log-{goal} in each unknown, with any others at their maximum",
}
CAPTIONS = {
    "ml": _POINT,
    "map": _POINT,
    "censored": {"survival": "The chance of a greater value", "likelihood": _POINT["likelihood"]},
    "posterior": {
        "posterior": "Prior, likelihood and posterior",
        "narrowing": "The posterior narrows as the sample grows",
    },
    "maxent": {"density": "The density of greatest entropy"},
    "parzen": {"bandwidths": "The estimate for three bandwidths"},
}


def plot(
    derivation: Derivation[Any, Any],
    data: Any = None,
    constants: Constants | None = None,
    kind: str | None = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Fit, and draw the result as its own `plot` does. With no data, draw an example."""
    result, _ = _fitted(getattr(derivation, "estimator", derivation), data, constants or {})
    plain = not (hasattr(data, "__next__") or {"weights", "nan_policy"} & {*(constants or ())})
    if kind in ("narrowing", "predictive") and data is not None and plain:
        options["data"] = data
    return result.plot(kind, ax, **options)


def figures(
    derivation: Derivation[Any, Any], data: Any = None, constants: Constants | None = None
) -> list[tuple[str, Figure]]:
    """Captions and figures for a report. A picture that this result does not have is left out."""
    derivation = getattr(derivation, "estimator", derivation)  # a theory shows its estimator
    try:
        result, source = _fitted(derivation, data, constants or {})
    except _NoExampleError:
        return []
    return captioned(derivation, result, source)


def captioned(
    derivation: Derivation[Any, Any], result: Any, source: str = ""
) -> list[tuple[str, Figure]]:
    """The same for a result at hand. `source` ends each caption."""
    from matplotlib.figure import Figure

    record, found = derivation.record, []
    captions = dict(CAPTIONS[record.method])
    if record.method in ("ml", "map"):
        for kind in ["density qq"] if shape_of(result.distribution) else ["density", "qq"]:
            del captions[kind]
    elif record.method == "posterior" and len(record.unknowns) > 1 and not derivation.closed_form:
        del captions["narrowing"]  # each stage is a double integral
    for kinds, caption in captions.items():
        try:
            result.plot(kinds.split(), figure := Figure())
        except NoSolutionError:
            continue
        goal = "posterior" if record.prior else "likelihood"
        if record.family.has_arrays and len(figure.axes) > 1:
            caption += ", entry by entry"
        found.append((f"{caption.format(goal=goal)}.{source}", figure))
    return found


class _NoExampleError(NoSolutionError):
    """No typical values have an answer."""


def _fitted(derivation: Derivation[Any, Any], data: Any, constants: Constants) -> tuple[Any, str]:
    """The result, and a sentence that says what was made up for it."""
    if data is not None:
        return derivation.fit(data, **constants), ""
    if derivation.record.method == "parzen":
        return _two_clusters(derivation, constants)
    family, sampled = derivation.record.family, derivation.record.method != "maxent"
    if not sampled and {*derivation.constants, *family.sizes} <= set(constants):
        return derivation.fit(None, **constants), ""
    failure = None
    for seed, member in enumerate(islice(_members(family, constants), TRIES)):
        member |= constants
        names = [*derivation.constants, *family.sizes, *constants]
        known = {name: member[name] for name in names}
        try:
            if not sampled:
                return _maxent(derivation, known, constants, seed)
            own = {name: member[name] for name in derivation.family.params}
            own |= {name: member[name] for name in derivation.family.sizes}
            result = derivation.fit(derivation.module.rvs(SIZE, seed, **own), **known)
        except SymdensError as error:
            failure = failure or error
            continue
        text = f" The data are {SIZE} simulated observations, with {_listed(own)}."
        typical = {n: v for n, v in known.items() if n not in own and n not in constants}
        return result, text + f" The prior has the typical values {_listed(typical)}." * bool(
            typical
        )
    if failure and constants:
        raise failure
    raise _NoExampleError(f"No example was found. Pass data and constants. {failure or ''}")


def _maxent(
    derivation: Derivation[Any, Any], known: Constants, constants: Constants, seed: int
) -> tuple[Any, str]:
    """Typical means may contradict each other, but those of a sample do not."""
    try:
        return derivation.fit(None, **known), f" It has the typical values {_listed(known)}."
    except NoSolutionError:
        means = derivation.module.MODEL.means
        if derivation.family.has_arrays or set(constants) & set(means):
            raise
    fixed = {s.name: known[s.name] for s in derivation.record.problem.fixed}
    support = derivation.family.support
    support = support.subs({s: Rational(known[s.name]) for s in support.free_symbols})
    rng = Random(seed)
    data = [float(space.draw(support, rng)) for _ in range(SIZE)]
    text = f" Its means are those of {SIZE} simulated observations"
    return derivation.fit(data, **fixed), text + f", with {_listed(fixed)}" * bool(fixed) + "."


def _two_clusters(derivation: Derivation[Any, Any], options: Constants) -> tuple[Any, str]:
    rank = derivation.record.dimension
    rank = int(rank) if rank.is_Integer else 1
    rng = np.random.default_rng(0)
    data = rng.normal(np.where(np.arange(2 * SIZE) % 3, -1.5, 1.5)[:, None], 0.7, (2 * SIZE, rank))
    try:
        result = derivation.fit(data, **options)
    except SymdensError:  # no rule serves a kernel that is lopsided or has no variance
        result = derivation.fit(data, **{"h": 0.3, **options})
    return result, f" The data are {2 * SIZE} simulated observations from two normal clusters."


def _members(family: Family, constants: Constants) -> Iterator[dict[str, Any]]:
    """Typical values of all parameters and sizes, as a caller passes them."""
    if not family.has_arrays:
        for member in space.members(family):
            yield {symbol.name: float(value) for symbol, value in member.items()}
        return
    domains = array_space.every_domain(family)
    sizes = array_space.sized(domains, 3 if any(d.total is not None for d in domains) else 2)
    for name, value in constants.items():
        if name in family.sizes:
            sizes[family.sizes[name]] = float(value)
        elif name in family.params:
            axes = zip(family.params[name].shape, np.shape(value), strict=False)
            sizes |= {axis: float(length) for axis, length in axes if axis.is_Symbol}
    for member in array_space.members(family, sizes):
        yield given(family, member)


def _listed(values: Constants) -> str:
    return ", ".join(f"{name} = {tables.figures(value, 3)}" for name, value in values.items())
