"""The catalogue: each family is an attribute, built from `catalogue.toml` when first used.

>>> from symdens import families
>>> families.exponential.density
lambda*exp(-lambda*x)
"""

from __future__ import annotations

import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

from ..model.family import Family
from ..model.inequalities import is_inequality
from ..model.vocabulary import shown, suggestion
from ..runtime.errors import ModelError


def names() -> list[str]:
    """List the families of the catalogue."""
    return list(_entries("catalogue"))


def _with_plain_ends() -> list[str]:
    """The families that a recogniser can match, without building the others."""
    return [name for name, e in _entries("catalogue").items() if not is_inequality(e["support"])]


def get(name: str) -> Family:
    """Find a family by name, whatever its case, accents, hyphens and spaces.

    >>> get("Lévy").name, get("log-normal").name
    ('levy', 'lognormal')
    """
    return _found(name, "catalogue", "The catalogue has no family")


def kernel(name: str) -> Family:
    """Find one of the named Parzen kernels."""
    return _found(name, "kernels", "There is no kernel called")


def _found(name: str, table: str, complaint: str) -> Family:
    for known in (every := list(_entries(table))):
        if _letters(known) == _letters(str(name)):
            return _build(known, table)
    advice = suggestion(str(name), every) or f" Choose one of: {', '.join(every)}."
    raise ModelError(f"{complaint} {shown(name)}.{advice}")


def __getattr__(name: str) -> Family:
    if name in _entries("catalogue"):
        return _build(name, "catalogue")
    raise AttributeError(f"The catalogue has no family {name!r}.{suggestion(name, names())}")


def __dir__() -> list[str]:
    return ["get", "kernel", "names", *names()]


@cache
def _entries(table: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(f"{table}.toml").read_text(encoding="utf-8"))


@cache
def _build(name: str, table: str) -> Family:
    return Family(**_entries(table)[name], name=name)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()
