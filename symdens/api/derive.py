"""The derive functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from sympy import Symbol

from .. import families
from ..methods import censored as censoring
from ..methods import point, posterior, priors
from ..methods.arrays import posterior as array_posterior
from ..model.arrays import validate as arrays
from ..model.estimable import require_continuous, require_identifiable, require_no_jump
from ..model.family import Family
from ..model.prior import Prior
from ..model.validate import validate
from ..model.vocabulary import named, shown, suggestion
from ..record.censoring import Censored
from ..record.estimation import Estimation
from ..record.inference import Inference
from ..runtime import ModelError
from ..verify.arrays.whole import spot_check as spot_check_arrays
from ..verify.censored import as_plain
from ..verify.whole import spot_check
from .limit import Found, with_source
from .point import PointDerivation
from .posterior import PosteriorDerivation

Known = Iterable[str] | str
Priors = Mapping[str, object] | str | Family


def derive_ml(family: Family | str, known: Known = (), censored: bool = False) -> PointDerivation:
    """Derive the maximum-likelihood estimator of a family, or of a catalogue entry by name.

    The `known` parameters stay symbolic, and `fit` takes their values. With `censored`, it also
    takes observations that are censored or truncated.

    >>> derive_ml("exponential").results
    {'lambda': 1/mean_x}
    >>> derive_ml("normal", known=["sigma"]).fit([1, 2, 6], sigma=2).params
    {'mu': 3.0}
    """
    model = _family(family)
    unknowns = _unknowns(model, known)
    if censored and model.has_arrays:
        raise ModelError("Censoring is of one number, but this family has vectors or matrices.")

    def work() -> Estimation:
        _require_a_maximum(model, unknowns, unknowns)
        return (censoring.derive if censored else point.ml)(model, unknowns)

    return PointDerivation(*_derived(model, work))


def derive_map(
    family: Family | str, prior: Priors = "conjugate", known: Known = ()
) -> PointDerivation:
    """Derive the mode of the posterior. `prior` and `known` are as for `derive_posterior`.

    >>> derive_map("exponential", prior={"lambda": "gamma"}).results
    {'lambda': (N + alpha_0 - 1)/(N*mean_x + beta_0)}
    """
    model = _family(family)
    given = _priors(model, prior, known)

    def work() -> Estimation:
        built = priors.build(model, given)
        flat = [u for u in built.unknowns if not built.density.has(u)]
        _require_a_maximum(built.family, built.unknowns, flat, built)
        return point.mode(built)

    return PointDerivation(*_derived(model, work))


def derive_posterior(
    family: Family | str, prior: Priors = "conjugate", known: Known = ()
) -> PosteriorDerivation:
    """Derive the posterior, the evidence and the predictive distribution.

    `prior` maps each unknown to a Family, a formula, "conjugate", "flat" or "jeffreys". One of
    those words alone serves for every parameter that is not `known`. All other symbols are
    constants, and `fit` takes their values.

    >>> d = derive_posterior("poisson")
    >>> d.updates
    {'alpha_N': N*mean_x + alpha_0, 'beta_N': N + beta_0}
    >>> d.fit([3, 5], alpha_0=2, beta_0=2).mean
    {'lambda': 2.5}
    """
    model = _family(family)
    given = _priors(model, prior, known)

    def work() -> Inference:
        built = priors.build(model, given)
        return (array_posterior.derive if built.family.has_arrays else posterior.derive)(built)

    return PosteriorDerivation(*_derived(model, work))


def _require_a_maximum(
    family: Family, unknowns: Sequence[Symbol], flat: Sequence[Symbol], prior: Prior | None = None
) -> None:
    """Refuse jumps, and `flat` unknowns, of which no prior speaks, that data cannot tell apart."""
    if family.has_arrays:
        arrays.require_smooth(family.density * (prior.density if prior else 1), family, unknowns)
    else:
        require_no_jump(family, unknowns)
        if prior:
            require_continuous(prior)
    if flat:
        (arrays.require_identifiable if family.has_arrays else require_identifiable)(family, flat)


def _family(family: object) -> Family:
    model = families.get(family) if isinstance(family, str) else family
    if not isinstance(model, Family):
        raise ModelError(
            f"A derivation takes a Family, not {shown(model)}. Wrap it in Family(...)."
        )
    return model


def _derived(family: Family, derive: Callable[[], Found]) -> tuple[Found, str]:
    """The record and its source, once the family is validated and the steps are spot-checked."""

    def work() -> Found:
        (arrays.validate if family.has_arrays else validate)(family)
        record = derive()
        if not isinstance(record, Censored):
            (spot_check_arrays if record.family.has_arrays else spot_check)(record)
        elif not record.plain:
            spot_check(as_plain(record))
        return record

    return with_source(family.name, work)


def _parameter(family: Family, name: object, role: str) -> Symbol:
    if (symbol := named(given := str(name), family.symbols)) is None:
        raise ModelError(
            f"{given!r} {role}, but the {family.name} family has no such parameter."
            f"{suggestion(given, family.symbols)} It has: {', '.join(family.symbols) or 'none'}."
        )
    return symbol


def _known(family: Family, known: Known) -> set[Symbol]:
    names = [known] if isinstance(known, str | Symbol) else known
    return {_parameter(family, name, "is declared known") for name in names}


def _unknowns(family: Family, known: Known) -> list[Symbol]:
    fixed = _known(family, known)
    if not (unknowns := [symbol for symbol in family.symbols.values() if symbol not in fixed]):
        raise ModelError(
            f"The {family.name} family has nothing to estimate. Leave a parameter unknown."
        )
    return unknowns


def _priors(family: Family, prior: object, known: Known) -> dict[Symbol, object]:
    """What was given for each unknown."""
    if not isinstance(prior, Mapping):
        unknowns = _unknowns(family, known)
        if len(unknowns) > 1 and not (prior is None or priors.word(prior)):
            raise ModelError(
                f"One prior was given for {' and '.join(map(str, unknowns))}. Say which it is for, "
                f"as in prior={{{unknowns[0].name!r}: ...}}."
            )
        return dict.fromkeys(unknowns, "conjugate" if prior is None else prior)
    given = {_parameter(family, name, "has a prior"): value for name, value in prior.items()}
    if not given:
        raise ModelError("The keys of prior are the unknowns, but it is empty. Give at least one.")
    for symbol in sorted(_known(family, known) & set(given), key=str):
        raise ModelError(f"{symbol} is declared known, but has a prior. Remove one of the two.")
    return given
