"""Put a maximum in the caller's names and units, or word the reason why there is none."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import product
from math import isfinite, ulp

import numpy as np

from .arithmetic import FLOAT, Values
from .errors import NoSolutionError
from .estimate import Runaway
from .heights import Ends
from .model import Model
from .observed import Observed
from .result import Fit, ScalarDetails, standing
from .sample import Sample
from .units import Units


def no_maximum(model: Model, higher: Runaway, units: Units) -> str:
    where = movement(model, higher, units)
    if higher.stalled and model.reach and model.iterated:
        return (
            f"For these data, no maximum of the {model.name} {model.goal} was found: near {where} "
            "it is unbounded, level, or cut off by an end of the support. If that end depends on "
            "several unknowns, make it a parameter of its own."
        )
    reason = (
        f"near {where} it is unbounded, level, or cut off by a condition on the parameters"
        if higher.stalled
        else f"it keeps rising as {where}"
    )
    advice = (
        "Use a prior that falls to 0 there, or close that end of the parameter's domain"
        if model.log_prior
        else "Use more varied data, declare a parameter known, "
        "or fit the family that this one tends to"
    )
    return f"The {model.name} {model.goal} has no maximum for these data: {reason}. {advice}."


def movement(model: Model, higher: Runaway, units: Units) -> str:
    ends = {model[n].label: units.outward(model[n], end) for n, end in higher.heading.items()}
    if higher.stalled:
        return ", ".join(f"{name} = {end:.6g}" for name, end in ends.items())
    moves = (f"{name} runs to {end:.15g}" for name, end in ends.items())
    return " and ".join(moves).replace("to inf", "to infinity").replace("to -inf", "to −infinity")


def report(
    details: ScalarDetails,
    higher: Runaway | None,
    raw: Sample,
    again: Callable[[], Fit] | None = None,
) -> Fit:
    """`again` repeats the fit, if that is as cheap as a checksum of the data."""
    model, found, units, known = details.model, details.found, details.units, details.known
    params, size = {}, raw.size
    for each in model.unknowns:
        value = float(each.wrapped(units.outward(each, found.params[each.name])))
        lost = value == 0 == each.domain.lo and found.params[each.name] and not each.periodic
        if lost or not isfinite(value):
            raise NoSolutionError(f"No float can hold {each.label}. Change the units of the data.")
        params[each.label] = value
    if model.reach:
        params = _holding(model, params, known, raw)
    where = higher and f"{'near' if higher.stalled else 'as'} {movement(model, higher, units)}"
    status, note = standing(model, where or "", found.edges)
    loglik = float(size * found.mean_loglik - details.jacobian(raw))
    constants = {model[name].label: float(value) for name, value in known.items()}
    data = Observed(raw, again and partial(_is_repeated, again, (*params.values(), loglik)))
    return Fit(params, loglik, status, note, size, constants, details, data, raw.places.omitted)


def _holding(model: Model, params: Values, known: Values, raw: Sample) -> Values:
    """The estimate, moved in its last digits if rounding has left an extreme off the support."""

    def holds(values: Values) -> bool:
        named = {p.name: np.float64(values[p.label]) for p in model.unknowns}
        support = FLOAT.call(model.support, known | named)
        return bool(support.lo <= raw.min and support.hi >= raw.max)

    if holds(params):
        return params
    placed = sorted(model[name].label for name in Ends.of(model, known).placed)
    for k, signs in product(range(10), product((0, -1, 1), repeat=len(placed))):
        moves = zip(placed, signs, strict=True)
        moved = params | {n: params[n] + s * 2**k * ulp(params[n]) for n, s in moves}
        if holds(moved) and all(p.domain.contains(moved[p.label]) for p in model.unknowns):
            return moved
    return params


@np.errstate(all="ignore")
def _is_repeated(again: Callable[[], Fit], outcome: tuple[float, ...]) -> bool:
    fit = again()
    return (*fit.params.values(), fit.loglik) == outcome
