"""Turn TOML files and `sympy.stats` variables into the arguments of `Family`."""

from __future__ import annotations

import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import sympy as sp

from ..algebra.limit import attempt
from ..runtime.errors import ModelError
from .bounds import MAX_SECONDS
from .domain import WORDS, Domain, parse_domain
from .formula import substitute
from .vocabulary import shown, suggestion

FORMAT = 1
MAX_FILE_BYTES = 65_536
KEYS = ("density", "support", "params", "variable", "cdf", "name", "format")


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the keys of a family's file. The caller adds the file's name to any error."""
    if not isinstance(path, str | os.PathLike):
        raise ModelError(f"A path is text or a Path, not {type(path).__name__}. Name a TOML file.")
    table = _load(Path(path))
    arguments = {key.casefold(): value for key, value in table.items()}
    version = arguments.pop("format", FORMAT)
    if version not in (FORMAT, str(FORMAT)):
        raise ModelError(
            f"This version of symdens reads format {FORMAT}, but the file has format "
            f"{shown(version)}. Upgrade symdens, or correct the line."
        )
    keys = [key.casefold() for key in table]
    for key in keys:
        if key not in KEYS:
            meant = "density" if key in ("pdf", "pmf") else key
            advice = suggestion(meant, KEYS) or " Remove it, or put a parameter under [params]."
            raise ModelError(f"The key {shown(key)} is not one of {', '.join(KEYS)}.{advice}")
        if keys.count(key) > 1:
            raise ModelError(f"The key {shown(key)} appears twice, in different case. Keep one.")
    for key, example in (("density", "exp(-x)"), ("support", "positive")):
        if key not in arguments:
            raise ModelError(
                f"The key {key!r} is required, but missing. "
                f'Add a line such as {key} = "{example}", above [params].'
            )
    return {"name": Path(path).stem, **arguments}


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) <= MAX_FILE_BYTES:
            return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise ModelError(f"The file cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError as error:
        raise ModelError(
            f"TOML is UTF-8 text, but byte {error.start} is not. Save the file as UTF-8."
        ) from None
    except (ValueError, RecursionError) as error:
        raise ModelError(
            f'The file is not valid TOML: {error}. Write each line as key = "value".'
        ) from None
    raise ModelError(
        f"A family's file has at most {MAX_FILE_BYTES} bytes, but this has more. Check the path."
    )


def is_random(value: object) -> bool:
    """Recognise `sympy.stats` variables without importing that package, which is slow."""
    return isinstance(value, sp.Basic) and any(hasattr(s, "pspace") for s in value.free_symbols)


def read_stats(rv: sp.Expr, variable: str) -> tuple[sp.Expr, Domain, dict[str, Domain], str]:
    """Return a random variable's density, support, parameter domains and name."""
    try:
        parts = attempt(lambda: _read_law(rv.pspace.distribution, variable), MAX_SECONDS, None)
    except (AttributeError, TypeError, NotImplementedError):
        parts = None
    if parts is None:
        raise ModelError(
            "A sympy.stats variable must be a single scalar one with a density of its own, "
            f"but {shown(rv)} is not. Write its density as a formula."
        )
    return parts


def _read_law(law: sp.Basic, variable: str) -> tuple[sp.Expr, Domain, dict[str, Domain], str]:
    x = sp.Dummy(variable, real=True)
    if is_random(law):
        raise NotImplementedError("a compound distribution")
    if hasattr(law, "pmf"):
        support, density = _finite_support(law), law.pmf(x)
        if density == 0 or isinstance(density, sp.Lambda):  # a table, with no formula in x
            rows = [(mass, sp.Eq(x, value)) for value, mass in sorted(law.dict.items())]
            density = sp.Piecewise(*rows, (0, True))
    else:
        support = parse_domain(law.set, {s.name: s for s in law.set.free_symbols})
        density = law.pdf(x)

    # SymPy repeats the support inside some densities; a family keeps the two apart.
    implied = [x >= support.lo, x <= support.hi, x > support.lo, x < support.hi]
    implied = implied[: 2 if support.integer else 4]
    conditions = density.atoms(sp.core.relational.Relational)
    repeated = [c for c in conditions if c in implied or c.reversed in implied]
    density = density.xreplace(dict.fromkeys([*repeated, *density.atoms(sp.Contains)], sp.true))
    if not support.integer:
        support = replace(
            support,
            lo_closed=support.lo_closed and _is_regular(density, x, support.lo),
            hi_closed=support.hi_closed and _is_regular(density, x, support.hi),
        )

    # The constructor's order, such as mean and then deviation, where there is one.
    used = (density.free_symbols | support.free_symbols) - {x}
    ordered = [s for s in sp.preorder_traversal(law) if s in used]
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(law).__name__.partition("Distribution")[0])
    return density, support, {s.name: _assumed_domain(s) for s in ordered}, name.lower()


def _finite_support(law: sp.Basic) -> Domain:
    if law.is_symbolic:
        return Domain(law.low, law.high, integer=True)
    values = [sp.S(value) for value in law.set]
    if not all(value.is_Integer for value in values):
        raise ModelError(
            f"A finite variable must take integer values, but takes {shown(sp.FiniteSet(*values))}."
            " Number its outcomes."
        )
    return Domain(min(values), max(values), integer=True)


def _is_regular(density: sp.Expr, x: sp.Symbol, end: sp.Expr) -> bool:
    """Say whether a density is finite and positive at an end; SymPy closes the end regardless."""
    try:
        value = substitute(density, {x: end})
    except ModelError:
        return False
    return value != 0 and (density.has(sp.Piecewise) or not value.has(sp.Piecewise))


def _assumed_domain(symbol: sp.Symbol) -> Domain:
    signs = ("positive", "negative", "nonnegative", "nonpositive")
    domain = WORDS[next((sign for sign in signs if getattr(symbol, f"is_{sign}")), "real")]
    if not symbol.is_integer:
        return domain
    lo, hi = domain.lo + int(not domain.lo_closed), domain.hi - int(not domain.hi_closed)
    return Domain(lo, hi, integer=True)
