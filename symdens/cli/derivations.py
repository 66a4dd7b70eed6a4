"""The derive and check commands."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

import symdens as sd

from .arguments import (
    Base,
    Claims,
    Constraints,
    Dimension,
    Form,
    Format,
    Kernel,
    Known,
    Name,
    Out,
    Over,
    Params,
    Priors,
    Source,
    Support,
    Variable,
    family_of,
    kernel_of,
    maxent_of,
    prior_of,
)
from .running import group, leave, working

derive = group("Derive an estimator or a density, verify it, and optionally write its code.")
check = group("Judge a formula for a result. Exit code 1: refuted; 3: undecided.")


def _derive(make: Callable[[], sd.Derivation[Any, Any]], form: Format, out: Path | None) -> None:
    with working() as progress:
        derivation = make()
        verification = derivation.verify(progress=progress)
    typer.echo(str(derivation) if form is Format.text else getattr(derivation, f"to_{form}")())
    if out is not None:
        with working():
            path = derivation.write(out)
        typer.echo(f"\nWrote {path} and {path.with_name(f'test_{path.name}')}", err=True)
    leave([verdict.status for verdict in verification.verdicts.values()])


def _check(make: Callable[[], sd.Derivation[Any, Any]], claims: list[str]) -> None:
    verdicts = []
    with working() as progress:
        derivation = make()
        for claim in claims:
            name, equals, formula = claim.partition("=")
            if not equals:
                raise sd.ModelError(f"A claim is NAME = FORMULA, but {claim!r} has no '='.")
            progress("the claim")
            verdicts.append(derivation.check(name.strip(), formula.removeprefix("=").strip()))
    for claim, verdict in zip(claims, verdicts, strict=True):
        typer.echo(f"{' '.join(claim.split())}\n{textwrap.indent(str(verdict), '  ')}")
    leave([verdict.status for verdict in verdicts])


@derive.command("ml")
def derive_ml(
    source: Source,
    support: Support = None,
    params: Params = None,
    variable: Variable = None,
    known: Known = None,
    name: Name = None,
    out: Out = None,
    form: Form = Format.text,
) -> None:
    """Maximum likelihood.

    \b
    symdens derive ml weibull --out estimators
    symdens derive ml normal --known sigma
    symdens derive ml "theta^2*x*exp(-theta*x)" --support positive --param theta:positive
    """
    _derive(
        lambda: sd.derive_ml(family_of(source, support, params, variable, name), known or ()),
        form,
        out,
    )


@derive.command("theory")
def derive_theory(
    source: Source,
    support: Support = None,
    params: Params = None,
    variable: Variable = None,
    known: Known = None,
    name: Name = None,
    out: Out = None,
    form: Form = Format.text,
) -> None:
    """The information, the Cramér–Rao bound and the bias of maximum likelihood.

    \b
    symdens derive theory gamma --out estimators
    """

    def make() -> sd.TheoryDerivation:
        return sd.derive_ml(family_of(source, support, params, variable, name), known or ()).theory

    _derive(make, form, out)


@check.command("ml")
def check_ml(
    source: Source,
    claims: Claims,
    support: Support = None,
    params: Params = None,
    variable: Variable = None,
    known: Known = None,
) -> None:
    """A claimed maximum-likelihood estimate, or its information or bias.

    \b
    symdens check ml lindley --claim "theta = 2/mean(x)"
    symdens check ml exponential --claim "fisher.lambda.lambda = 1/lambda^2"
    """
    _check(lambda: sd.derive_ml(family_of(source, support, params, variable), known or ()), claims)


def _with_a_prior(method: str, what: str, claim: str) -> None:
    """Add the two commands of a method that takes a prior."""

    def make(family: sd.Family, priors: list[str] | None, known: list[str] | None) -> Any:
        return getattr(sd, f"derive_{method}")(family, prior_of(priors), known or ())

    examples = [
        f"symdens derive {method} poisson --out estimators",
        f"symdens derive {method} normal --prior mu=flat --prior sigma=1/sigma",
        f"symdens derive {method} cauchy --prior 'mu=normal(mu=0, sigma=10)'",
    ]

    @derive.command(method, help="\n".join([f"The {what}.", "", "\b", *examples]))
    def _(
        source: Source,
        priors: Priors = None,
        support: Support = None,
        params: Params = None,
        variable: Variable = None,
        known: Known = None,
        name: Name = None,
        out: Out = None,
        form: Form = Format.text,
    ) -> None:
        _derive(
            lambda: make(family_of(source, support, params, variable, name), priors, known),
            form,
            out,
        )

    example = f'symdens check {method} poisson --claim "{claim}"'

    @check.command(method, help=f"A claim about the {what}.\n\n\b\n{example}")
    def _(
        source: Source,
        claims: Claims,
        priors: Priors = None,
        support: Support = None,
        params: Params = None,
        variable: Variable = None,
        known: Known = None,
    ) -> None:
        _check(lambda: make(family_of(source, support, params, variable), priors, known), claims)


_with_a_prior("map", "mode of the posterior", "lambda = (sum(x) + alpha_0)/(N + beta_0)")
_with_a_prior("posterior", "posterior and the predictive", "posterior.mean = alpha_N/beta_N")


@derive.command("maxent")
def derive_maxent(
    support: Over,
    constraints: Constraints = None,
    base: Base = None,
    params: Params = None,
    variable: Variable = None,
    name: Name = None,
    out: Out = None,
    form: Form = Format.text,
) -> None:
    """The density of greatest entropy.

    \b
    symdens derive maxent positive --constraint x=m
    symdens derive maxent 1..6 --constraint x=4.5 --out estimators
    symdens derive maxent real --constraint x --constraint x^2 --constraint x^4
    """

    def make() -> sd.MaxentDerivation:
        return maxent_of(support, constraints, base, params, variable, name)

    _derive(make, form, out)


@check.command("maxent")
def check_maxent(
    support: Over,
    claims: Claims,
    constraints: Constraints = None,
    base: Base = None,
    params: Params = None,
    variable: Variable = None,
) -> None:
    """A claim about the density of greatest entropy.

    \b
    symdens check maxent positive --constraint x=m --claim "entropy = 1 + log(m)"
    """
    _check(lambda: maxent_of(support, constraints, base, params, variable), claims)


@derive.command("parzen")
def derive_parzen(
    kernel: Kernel = "gaussian",
    support: Support = None,
    dimension: Dimension = None,
    variable: Variable = None,
    name: Name = None,
    out: Out = None,
    form: Form = Format.text,
) -> None:
    """The errors of a Parzen estimate, and its best bandwidth.

    \b
    symdens derive parzen epanechnikov --out estimators
    symdens derive parzen "exp(-abs(x))/2" --support real --dimension 1
    """
    _derive(
        lambda: sd.derive_parzen(kernel_of(kernel, support, variable, name), dimension), form, out
    )


@check.command("parzen")
def check_parzen(
    kernel: Kernel,
    claims: Claims,
    support: Support = None,
    dimension: Dimension = None,
    variable: Variable = None,
) -> None:
    """A claim about a Parzen estimate.

    \b
    symdens check parzen box --claim "variance = p/(N*h^l)"
    """
    _check(lambda: sd.derive_parzen(kernel_of(kernel, support, variable), dimension), claims)
