"""Maximise a model's likelihood for given data, or say why it has no maximum."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import isfinite, log, ulp
from typing import Any

import numpy as np

from .arithmetic import FLOAT, Values
from .careful import careful, runaway
from .data import blame_a_datum, checked
from .errors import NoSolutionError
from .estimate import Estimate, Runaway
from .heights import Ends
from .interval import Interval
from .model import Model
from .newton import Peak
from .observed import Observed
from .quick import quick
from .result import Fit, ScalarDetails, standing
from .sample import Sample
from .search import search
from .spikes import spike
from .surface import Surface
from .units import Units
from .valleys import beyond

TIE = 1e-12
_LINE, _AS_GIVEN = Interval(), Units()


def fitted(model: Model, raw: Sample, known: Values) -> Fit:
    """The maximum of the likelihood, times the prior if there is one, given the constants.

    The caller silences NumPy.
    """
    reach = model.extent(known)
    # On the whole line only NaN and ±inf can be at fault, and a formula's sums would show them.
    unchecked = reach == _LINE and not (model.iterated or model.median)
    if unchecked and (found := quick(Surface(model, raw, known), None)):
        return report(ScalarDetails(model, found, _AS_GIVEN, known, raw.size), None, raw)
    sample = checked(raw, reach, model.label, model.variable)
    units = _AS_GIVEN if model.log_prior else Units.choose(model, sample)  # a prior has its own
    try:
        units, found, higher = _best_anywhere(model, sample, known, units)
        if found:
            return report(ScalarDetails(model, found, units, known, raw.size), higher, raw)
        assert higher
        raise NoSolutionError(no_maximum(model, higher, units))
    except NoSolutionError:
        blame_a_datum(model, raw, known)
        raise


def _surface(model: Model, sample: Sample, known: Values, units: Units) -> Surface:
    constants = {name: units.inward(model[name], value) for name, value in known.items()}
    return Surface(model, units.view(sample), constants)


def _best_anywhere(
    model: Model, sample: Sample, known: Values, units: Units
) -> tuple[Units, Estimate | None, Runaway | None]:
    """A search sees some decades around its unit, and data may span hundreds."""
    found, higher = _best(_surface(model, sample, known, units))
    for other in () if model.unique else units.others(model, sample):
        there = _surface(model, sample, known, other)
        events = 1 if sample.events is None else sample.mean(lambda _, event: event)
        rise = events * (other.exponent - units.exponent) * log(2)  # of every height, over there
        least = rise + 1e-6 + (found.height if found else -np.inf)
        if not any(p.value > least and (p.converged or not higher) for p in search(there)):
            continue
        with suppress(NoSolutionError):
            top, endless = _best(there)
            if top and top.height > least:
                units, other, rise, found = other, units, -rise, top
                higher, endless = endless, higher
            if endless and not higher and (not found or endless.height - rise > found.height + TIE):
                ends = endless.heading.items()
                heading = {n: units.inward(model[n], other.outward(model[n], v)) for n, v in ends}
                higher = Runaway(endless.height - rise, heading, endless.stalled)
    return units, found, higher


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


def _best(surface: Surface) -> tuple[Estimate | None, Runaway | None]:
    """The highest maximum, and an ascent with no end if that went higher."""
    best, higher = _highest(surface, search(surface) if surface.model.iterated else [])
    if best and not _is_above(higher, best) and (peaks := beyond(surface, best)):
        try:
            other, higher = _highest(surface, peaks)
        except NoSolutionError:
            other, higher = None, runaway(surface, peaks[0])
        best = other if other and other.height > best.height else best
    if best:
        higher = _pole(surface, best) or spike(surface, best) or higher
        higher = higher if _is_above(higher, best) else None
    return best, higher


def _is_above(higher: Runaway | None, best: Estimate) -> bool:
    return higher is not None and higher.height > best.height + TIE


def _highest(
    surface: Surface, peaks: Sequence[Peak | None]
) -> tuple[Estimate | None, Runaway | None]:
    best: Estimate | None = None
    higher = None
    for peak in peaks or [None]:
        settled = peak.converged if peak else not surface.model.iterated
        # Rounding may have put a peak first, so those that look higher than it proved get a turn.
        if (higher and not settled) or (best and peak and _is_below(peak, best)):
            continue
        try:
            found = (quick(surface, peak) if settled else None) or careful(surface, peak)
        except NoSolutionError:
            if best:
                continue
            raise
        found = _on_an_open_end(surface.model, found) or found
        if not isinstance(found, Estimate):
            higher = higher or found
        elif not best or found.height > best.height:
            best = found
    return best, higher


def _on_an_open_end(model: Model, found: Estimate | Runaway) -> Runaway | None:
    """A range that the data narrow is closed, even where the domain's open end is the nearer."""
    edges = {n: float(found.params[n]) for n in found.edges} if isinstance(found, Estimate) else {}
    heading = {n: value for n, value in edges.items() if not model[n].domain.contains(value)}
    return Runaway(found.height, heading) if heading else None


def _is_below(peak: Peak, best: Estimate) -> bool:
    return not peak.converged or peak.value <= best.height + 1e-9 * (1 + abs(best.height))


def _pole(surface: Surface, found: Estimate) -> Runaway | None:
    """An inner point at which the prior is infinite and the likelihood is not 0."""
    if not (model := surface.model).log_prior:
        return None
    for name, places in surface.call(model.landmarks, surface.fixed).items():
        for place in places if name in model.iterated else ():
            point = {n: np.float64(place if n == name else found.params[n]) for n in model.iterated}
            if surface.height(values := surface.values(point)) == np.inf and surface.feasible(
                values
            ):
                return Runaway(np.inf, {name: float(place)})
    return None


def movement(model: Model, higher: Runaway, units: Units) -> str:
    ends = {model[n].label: units.outward(model[n], end) for n, end in higher.heading.items()}
    if higher.stalled:
        return ", ".join(f"{name} = {end:.6g}" for name, end in ends.items())
    moves = (f"{name} runs to {end:.15g}" for name, end in ends.items())
    return " and ".join(moves).replace("to inf", "to infinity").replace("to -inf", "to −infinity")


def report(details: ScalarDetails, higher: Runaway | None, raw: Sample) -> Fit:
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
    data = Observed(raw, None if raw.short else _refit(details, raw, (*params.values(), loglik)))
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


def _refit(details: ScalarDetails, raw: Sample, outcome: Any) -> Callable[[], bool] | None:
    """A test that the data still give this outcome, if that is as cheap as a checksum."""

    @np.errstate(all="ignore")
    def unchanged() -> bool:
        again = fitted(details.model, replace(raw), details.known)
        return bool((*again.params.values(), again.loglik) == outcome)

    return None if details.model.terms or raw.weights is not None or raw.is_checked else unchanged
