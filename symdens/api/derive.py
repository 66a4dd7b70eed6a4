"""The derive functions."""

from __future__ import annotations

from collections.abc import Iterable

from sympy import Symbol

from .. import families
from ..algebra.limit import attempt
from ..codegen.module import source
from ..methods import ml
from ..model.estimable import require_identifiable, require_no_jump
from ..model.family import Family
from ..model.validate import validate
from ..model.vocabulary import named, shown, suggestion
from ..runtime import ModelError
from ..verify.whole import spot_check
from .derivation import Derivation

SECONDS = 60


def derive_ml(family: Family | str, known: Iterable[str] | str = ()) -> Derivation:
    """Derive the maximum-likelihood estimator of a family, or of a catalogue entry by name.

    The `known` parameters stay symbolic, and `fit` takes their values.

    >>> derive_ml("exponential").results
    {'lambda': 1/mean_x}
    >>> derive_ml("normal", known=["sigma"]).fit([1, 2, 6], sigma=2).params
    {'mu': 3.0}
    """
    model = families.get(family) if isinstance(family, str) else family
    if not isinstance(model, Family):
        raise ModelError(f"derive_ml takes a Family, not {shown(model)}. Wrap it in Family(...).")
    unknowns = _unknowns(model, [known] if isinstance(known, str | Symbol) else known)

    def work() -> Derivation:
        validate(model)
        require_no_jump(model, unknowns)
        require_identifiable(model, unknowns)
        record = ml.derive(model, unknowns)
        spot_check(record)
        return Derivation(record, source(record))

    if (derivation := attempt(work, SECONDS, None)) is None:
        raise ModelError(
            f"The derivation for {model.name} did not finish in {SECONDS} s. Simplify the density, "
            "or declare some parameters known."
        )
    return derivation


def _unknowns(family: Family, known: Iterable[object]) -> list[Symbol]:
    unknowns = dict(family.symbols)
    for given in map(str, known):
        if (symbol := named(given, family.symbols)) is None:
            raise ModelError(
                f"{given!r} is declared known, but the {family.name} family has no such parameter."
                f"{suggestion(given, family.symbols)} "
                f"It has: {', '.join(family.symbols) or 'none'}."
            )
        unknowns.pop(symbol.name, None)
    if not unknowns:
        raise ModelError(
            f"The {family.name} family has nothing to estimate. Leave a parameter unknown."
        )
    return list(unknowns.values())
