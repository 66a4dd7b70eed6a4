"""Turn the options of fit into a derivation, and run it on the data or on each group."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import symdens as sd

from ..api.compare import Contest
from ..model.vocabulary import named
from ..runtime.chunks import is_chunked
from ..runtime.inputs import OPTIONS
from .arguments import Method, family_of, is_formula, kernel_of, maxent_of, prior_of
from .tables.data import Data

MOST_GROUPS = 1000  # where they are fitted one at a time
_PLAIN = ("weights", "by")


@dataclass(frozen=True)
class Request:
    """The options that choose the model. `limits` are the ends of a truncation that are numbers."""

    method: Method | None
    families: list[str]
    support: str | None
    params: list[str] | None
    variable: str | None
    known: list[str]
    priors: list[str] | None
    discrete: bool | None
    kernel: str | None
    bandwidth: str | None
    constraints: list[str] | None
    base: str | None
    limits: Mapping[str, float]
    omit: bool


@dataclass(frozen=True)
class Outcome:
    """`result` is the library's; with groups it is `Fits`, or a result or an error by label."""

    method: str  # or "compare"
    data: Data
    derivation: sd.Derivation[Any, Any] | None
    result: Any
    keywords: Mapping[str, Any]  # of the fit

    @property
    def grouped(self) -> bool:
        return "by" in self.data.others


def run(request: Request, data: Data) -> Outcome:
    censoring = [role for role in (*data.others, *request.limits) if role not in _PLAIN]
    method, constants = _method(request, censoring), _constants(request.known)
    if is_chunked(data.x) and (method == "parzen" or (method == "maxent" and request.omit)):
        data = data.complete(request.omit)
    derivation, fit = _estimator(method, request, constants, bool(censoring))
    if method == "parzen":
        constants = {"h": _value(request.bandwidth or "isj")}
    if method == "compare":
        constants = {}  # the contest has them
    keywords = _options(request, data) | constants
    if "by" not in data.others:
        with _in_terms_of(data):
            return Outcome(method, data, derivation, _one(fit, data, keywords), keywords)
    if method in ("ml", "map"):
        with _in_terms_of(data), suppress(_InAGroupError):
            fits = _together(fit, data, keywords)
            return Outcome(method, data, derivation, fits, keywords)
    results: dict[Any, Any] = {}
    for label, part in _groups(data):
        try:
            with _in_terms_of(part):
                results[label] = _one(fit, part, _options(request, part) | constants)
        except sd.NoSolutionError as error:
            results[label] = error
    return Outcome(method, data, derivation, results, keywords)


class _InAGroupError(Exception):
    """An error counts its rows within one group, so the groups are taken one by one to place it."""


def _together(fit: Callable[..., Any], data: Data, keywords: Mapping[str, Any]) -> Any:
    try:
        return fit(data.x, by=data.others["by"], **keywords)
    except sd.DataError as error:
        raise (_InAGroupError if str(error).startswith("In group") else error) from None


def _one(fit: Callable[..., Any], data: Data, keywords: Mapping[str, Any]) -> Any:
    result = fit(data.x, **keywords)
    if isinstance(result, sd.Comparison):
        reasons = {name: data.reworded(reason) for name, reason in result.left_out.items()}
        return replace(result, left_out=reasons)
    return result


@contextmanager
def _in_terms_of(data: Data) -> Iterator[None]:
    try:
        yield
    except sd.SymdensError as error:
        error.args = (data.reworded(str(error)),)
        raise


def _groups(data: Data) -> Iterator[tuple[Any, Data]]:
    places: dict[Any, list[int]] = {}
    for i, label in enumerate(data.others["by"].tolist()):
        places.setdefault(label, []).append(i)
    if len(places) > MOST_GROUPS:
        raise sd.DataError(
            f"These groups are fitted one at a time, which is limited to {MOST_GROUPS:,}, but "
            f"there are {len(places):,}. Check --by, or fit one family by maximum likelihood."
        )
    return ((label, data.at(np.array(places[label]))) for label in sorted(places))


def _method(request: Request, censoring: list[str]) -> str:
    """The one that was named or implied, if every option that was given belongs to it."""
    r = request
    implied = "maxent" if r.constraints else "parzen" if r.kernel or r.bandwidth else "ml"
    method = str(r.method or ("posterior" if r.priors else implied))
    if method == "ml" and len(r.families) != 1:
        method = "compare"
    uses = {
        "--family": (r.families, "ml map posterior compare"),
        "--prior": (r.priors, "map posterior"),
        "--known": (r.known, "ml map posterior compare maxent"),
        "--param": (r.params, "ml map posterior compare maxent"),
        "--discrete or --continuous": (r.discrete is not None, "compare"),
        "--kernel": (r.kernel, "parzen"),
        "--bandwidth": (r.bandwidth, "parzen"),
        "--constraint": (r.constraints, "maxent"),
        "--base": (r.base, "maxent"),
    } | {f"--{role.replace('_', '-')}": (True, "ml compare") for role in censoring}
    for option, (given, methods) in uses.items():
        if given and method not in methods.split():
            what = "A comparison" if method == "compare" else f"The method {method}"
            raise sd.ModelError(f"{what} takes no {option}. Leave it out, or change the --method.")
    if method in ("map", "posterior") and len(r.families) != 1:
        raise sd.ModelError(f"A prior goes with one --family, but there are {len(r.families)}.")
    if method == "maxent" and r.support is None:
        raise sd.ModelError("Maximum entropy needs a --support, such as real or positive.")
    return method


def _estimator(
    method: str, request: Request, constants: Mapping[str, Any], censored: bool
) -> tuple[sd.Derivation[Any, Any] | None, Callable[..., Any]]:
    r = request
    if method == "compare":
        contest = Contest(_families(r) or None, constants, censored)
        return None, lambda x, **options: contest.rank(x, options, r.discrete)
    derivation: sd.Derivation[Any, Any]
    if method == "parzen":
        derivation = sd.derive_parzen(kernel_of(r.kernel or "gaussian", r.support, r.variable))
    elif method == "maxent":
        derivation = maxent_of(str(r.support), r.constraints, r.base, r.params, r.variable)
    else:
        (family,) = _families(r)
        known = [name for name in constants if named(name, family.symbols) is not None]
        if method == "ml":
            derivation = sd.derive_ml(family, known, censored)
        else:
            derivation = getattr(sd, f"derive_{method}")(family, prior_of(r.priors), known)
    return derivation, derivation.fit


def _families(r: Request) -> list[sd.Family]:
    """--support and --param describe those that are formulas."""
    if (r.support or r.params) and not any(map(is_formula, r.families)):
        raise sd.ModelError("--support and --param describe a formula in --family. Leave them out.")
    return [
        family_of(source, r.support, r.params, r.variable)
        if is_formula(source)
        else family_of(source, None, None, r.variable)
        for source in r.families
    ]


def _options(request: Request, data: Data) -> dict[str, Any]:
    options = {**data.others, **request.limits}
    options.pop("by", None)
    if "event" in options:
        options["right_censored"] = 1 - options.pop("event")
    ends = {"truncated_below": -np.inf, "truncated_above": np.inf}
    if not options.keys().isdisjoint(ends):
        given = ((options.pop(role, end), end) for role, end in ends.items())
        options["truncated"] = tuple(np.where(np.isnan(v), end, v)[()] for v, end in given)
    return options | ({"nan_policy": "omit"} if request.omit and is_chunked(data.x) else {})


def _value(text: str) -> Any:
    """A number, a list of them, or else the text."""
    for read in (float, lambda each: np.array(json.loads(each), float)):
        with suppress(ValueError, TypeError, RecursionError):
            return read(text)
    return text


def _constants(options: list[str]) -> dict[str, Any]:
    constants: dict[str, Any] = {}
    for option in options:
        name, _, text = (part.strip() for part in option.partition("="))
        if isinstance(value := _value(text), str) or name in constants or name in OPTIONS:
            raise sd.ModelError(
                "--known takes NAME=VALUE once for each constant, such as sigma=2.5 or "
                f"'mu=[0, 1]', but got {option!r}."
            )
        constants[name] = value
    return constants
