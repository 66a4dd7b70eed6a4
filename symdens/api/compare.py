"""Fit several families to one sample, and rank them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from html import escape
from math import inf
from typing import Any

import numpy as np

from .. import families as catalogue
from ..algebra.limit import attempt
from ..model.family import Family
from ..model.vocabulary import named, shown
from ..report.tables import aligned, figures
from ..runtime import DataError, Fit, ModelError, NoSolutionError, SymdensError
from ..runtime.chunks import is_chunked
from ..runtime.data import as_column, outside
from ..runtime.inputs import CENSORING, PLAIN, Options, as_floats, columns, empty, split
from ..runtime.interval import Interval
from .derivation import Derivation
from .derive import derive_ml

SECONDS = 20  # for each family that the caller did not ask for
GLANCE = 100_000  # observations of an array on disk that are looked at before any fit
MASS, DENSITY = "a mass function", "a density"
Choice = str | Family | Derivation[Any, Any]


@dataclass(frozen=True)
class Row:
    """A family's place in a comparison. The differences are from the least of each criterion."""

    name: str
    fit: Fit
    delta_aic: float
    delta_bic: float
    derivation: Derivation[Any, Any] = field(repr=False)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The `rows`, best first; and by name, why each other family was `left_out`."""

    rows: tuple[Row, ...]
    left_out: dict[str, str]

    @property
    def best(self) -> Row:
        return self.rows[0]

    def __getitem__(self, key: int | str) -> Row:
        if not isinstance(key, str):
            return self.rows[key]
        if key in self.left_out:
            raise KeyError(f"{key} was left out. {self.left_out[key]}")
        return {row.name: row for row in self.rows}[key]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _cells(self) -> list[list[str]]:
        table = [["family", "loglik", "AIC", "ΔAIC", "BIC", "ΔBIC", "status", "estimate"]]
        for row in self.rows:
            fit = row.fit
            scores = fit.loglik, fit.aic, row.delta_aic, fit.bic, row.delta_bic
            estimate = ", ".join(f"{n} {figures(v, 4)}" for n, v in fit.params.items())
            table.append([row.name, *(f"{each:.2f}" for each in scores), fit.status, estimate])
        return table

    def _remarks(self) -> list[tuple[str, list[str]]]:
        notes = [f"{row.name}: {row.fit.note}." for row in self.rows if row.fit.note]
        if omitted := self.best.fit.omitted:
            notes.append(f"Missing values omitted: {omitted:,}.")
        alike: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            alike.setdefault(reason, []).append(name)
        reasons = [f"{', '.join(names)}: {reason}" for reason, names in alike.items()]
        return [each for each in (("Notes", notes), ("Left out", reasons)) if each[1]]

    def __str__(self) -> str:
        lines = [aligned(self._cells(), right=range(1, 6))]
        fill = partial(textwrap.fill, width=96, initial_indent="  ", subsequent_indent="    ")
        for title, remarks in self._remarks():
            lines += ["", title, *map(fill, remarks)]
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def within(tag: str, texts: Iterable[str]) -> str:
            # Jupyter looks for mathematics between dollars, but not across an element.
            safe = (escape(text).replace("$", "<span>$</span>") for text in texts)
            return "".join(f"<{tag}>{text}</{tag}>" for text in safe)

        head, *body = self._cells()
        rows = "".join(f"<tr>{within('td', row)}</tr>" for row in body)
        lists = "".join(f"<p>{t}</p><ul>{within('li', each)}</ul>" for t, each in self._remarks())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><thead><tr>{within("th", head)}'
            f"</tr></thead><tbody>{rows}</tbody></table>{lists}</div>"
        )


@dataclass(frozen=True)
class _Entrant:
    """A family, which is derived when it is first fitted."""

    family: Family
    given: Derivation[Any, Any] | None
    constants: Mapping[str, Any]
    censored: bool

    @staticmethod
    def of(choice: Choice, constants: Mapping[str, Any], censored: bool) -> _Entrant:
        given = choice if isinstance(choice, Derivation) else None
        family = catalogue.get(choice) if isinstance(choice, str) else choice
        family = given.family if given else family
        if not isinstance(family, Family):
            raise ModelError(f"compare takes names, families or derivations, not {shown(choice)}.")
        symbols = {n: s for n, s in family.names.items() if not given or n in given.constants}
        own = {s.name: v for n, v in constants.items() if (s := named(n, symbols)) is not None}
        return _Entrant(family, given, own, censored)

    @property
    def kind(self) -> str:
        support = self.family.support
        return MASS if support.integer else DENSITY + " on a simplex" * (support.total is not None)

    @cached_property
    def derivation(self) -> Derivation[Any, Any]:
        if self.given and self.given.record.method not in ("ml", "censored"):
            raise ModelError("AIC and BIC need the maximum of the likelihood. Use derive_ml.")
        known = [name for name in self.constants if name in self.family.params]
        return self.given or derive_ml(self.family, known, self.censored)

    def fit(self, data: Any, options: Options) -> Fit | SymdensError:
        try:
            fit: Fit = self.derivation.fit(data, **options, **self.constants)
        except SymdensError as error:
            return error
        return fit if np.isfinite(fit.loglik) else NoSolutionError("Its likelihood is not finite.")


class Contest:
    """Families to be ranked on any number of samples."""

    def __init__(
        self, families: Iterable[Choice] | Choice | None, constants: Options, censored: bool
    ) -> None:
        self.seconds = SECONDS if families is None else inf
        if families is None:
            families = [f for f in map(catalogue.get, catalogue.names()) if not f.has_arrays]
        self.entrants: dict[str, _Entrant] = {}
        alone = isinstance(families, str) or not isinstance(families, Iterable)
        choices: Any = [families] if alone else families
        for choice in choices:
            entrant = _Entrant.of(choice, constants, censored)
            name, count = entrant.family.name, 1
            while name in self.entrants:
                name = f"{entrant.family.name} ({(count := count + 1)})"
            self.entrants[name] = entrant
        if not self.entrants:
            raise ModelError("There is no family to compare. Give some, or None for the catalogue.")
        used = {n: e.family.names[n] for e in self.entrants.values() for n in e.constants}
        for name in (name for name in constants if named(name, used) is None):
            raise DataError(f"None of these families takes a value for {name}. Leave it out.")

    def rank(self, data: Any, options: Options, discrete: bool | None = None) -> Comparison:
        data = list(data) if hasattr(data, "__next__") else data
        data = data if is_chunked(data) else as_floats(data)
        vectors = any(each.family.support.shape for each in self.entrants.values())
        whole = _is_whole(data, options, vectors)
        kinds = {each.kind for each in self.entrants.values()}
        if discrete is not None:
            kinds = {kind for kind in kinds if (kind == MASS) == discrete}
        found: dict[str, Fit | SymdensError] = {}
        for kind in sorted(kinds, key=lambda k: ((k == MASS) != whole, k)):
            for name, entrant in self.entrants.items():
                if entrant.kind == kind:
                    found[name] = self._fit(entrant, data, options)
            if fits := {name: fit for name, fit in found.items() if isinstance(fit, Fit)}:
                return self._table(fits, found, kind)
        reasons = "".join(f"\n  {name}: {error}" for name, error in found.items())
        if found and len({str(error) for error in found.values()}) == 1:
            raise next(e for e in found.values() if isinstance(e, SymdensError))
        wanted = f" None is {MASS if discrete else DENSITY}."
        raise NoSolutionError(f"No family could be fitted.{reasons or wanted}")

    def _fit(self, each: _Entrant, data: Any, options: Options) -> Fit | SymdensError:
        if self.seconds == inf or is_chunked(data):
            return each.fit(data, options)
        late = NoSolutionError(f"No answer in {self.seconds} s. Name it, to wait for one.")
        return attempt(lambda: each.fit(data, options), self.seconds, late)

    def _table(self, fits: Mapping[str, Fit], found: Mapping[str, Any], kind: str) -> Comparison:
        aic, bic = min(f.aic for f in fits.values()), min(f.bic for f in fits.values())
        rows = (
            Row(name, fit, fit.aic - aic, fit.bic - bic, self.entrants[name].derivation)
            for name, fit in fits.items()
        )
        left_out = {
            name: str(found.get(name, f"The likelihood of {each.kind} is not comparable with "
                                      f"that of {kind}. Choose with discrete=True or False."))
            for name, each in self.entrants.items()
            if name not in fits
        }  # fmt: skip
        return Comparison(tuple(sorted(rows, key=lambda row: row.delta_aic)), left_out)


def _is_whole(data: Any, options: Options, vectors: bool) -> bool:
    """Whether the data look like counts. A fault that no family could bear is raised here."""
    if is_chunked(data):
        x = as_floats(data.blocks[0] if hasattr(data, "blocks") else data[:GLANCE])
        return not (np.floor(x) < x).any()
    found = columns(data if vectors and data.ndim else as_column(data), options)
    if not len(x := found.x):
        raise empty(found.places)
    if x.ndim == 1 and (np.isnan(x).any() or (np.isinf(x).any() and "interval_end" not in options)):
        raise outside(x, found.places, Interval(), "", "")
    return not (np.floor(x) < x).any()


def compare(
    data: Any,
    /,
    families: Iterable[Choice] | Choice | None = None,
    *,
    discrete: bool | None = None,
    **given: Any,
) -> Comparison:
    """Fit each family by maximum likelihood, and rank them by AIC.

    `families` are names, Families or derivations; by default, the catalogue's of one number. Other
    keywords are options of `fit`, or values for each family that has a parameter of that name.
    Mass functions and densities are never ranked together: `discrete` chooses, or else the data do.

    >>> table = compare([0.5, 1.5, 2.5, 9.5], ["normal", "exponential", "beta"])
    >>> [row.name for row in table], list(table.left_out)
    (['exponential', 'normal'], ['beta'])
    """
    options, constants = split(given, (*PLAIN, *CENSORING), "A comparison")
    censored = not options.keys().isdisjoint(CENSORING)
    return Contest(families, constants, censored).rank(data, options, discrete)
