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
from ..model.vocabulary import shown, suggestion
from ..runtime.errors import ModelError


def names() -> list[str]:
    """List the families of the catalogue."""
    return list(_entries())


def get(name: str) -> Family:
    """Find a family by name, whatever its case, accents, hyphens and spaces.

    >>> get("Lévy").name, get("log-normal").name
    ('levy', 'lognormal')
    """
    for known in names():
        if _letters(known) == _letters(str(name)):
            return _build(known)
    advice = suggestion(str(name), names()) or f" Choose one of: {', '.join(names())}."
    raise ModelError(f"The catalogue has no family {shown(name)}.{advice}")


def __getattr__(name: str) -> Family:
    if name in _entries():
        return _build(name)
    raise AttributeError(f"The catalogue has no family {name!r}.{suggestion(name, names())}")


def __dir__() -> list[str]:
    return ["get", "names", *names()]


@cache
def _entries() -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath("catalogue.toml").read_text(encoding="utf-8"))


@cache
def _build(name: str) -> Family:
    return Family(**_entries()[name], name=name)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()
