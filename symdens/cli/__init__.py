"""The symdens command: arguments, progress and exit codes."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

import symdens as sd

REFUTED, FAULT, UNDECIDED = 1, 2, 3


def _group(help_text: str) -> typer.Typer:
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


app = _group("From a density to a derived, verified estimator and its NumPy code.")
derive = _group("Derive an estimator, verify it, and optionally write its code.")
check = _group("Judge a formula for an estimate. Exit code 1: refuted; 3: undecided.")
app.add_typer(derive, name="derive")
app.add_typer(check, name="check")


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


Source = Annotated[
    str,
    typer.Argument(
        metavar="FAMILY", help="A catalogue name, a TOML file, or a density with --support."
    ),
]
Support = Annotated[
    str | None,
    typer.Option(
        metavar="DOMAIN", help="A formula's support: real, positive, unit, '[0, a]', 0..oo."
    ),
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="NAME:DOMAIN", help="A formula's parameter; repeat for each."),
]
Variable = Annotated[str | None, typer.Option(metavar="NAME", help="The variable, if it is not x.")]
Known = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A parameter that is given, not estimated; repeatable."),
]


@contextmanager
def _working() -> Iterator[Callable[[str], None]]:
    """Show progress on a terminal, and turn an error into its message and an exit code."""
    try:
        with Console(stderr=True).status("Deriving") as status:
            yield lambda label: status.update(Text(f"Verifying {label}"))
    except sd.SymdensError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(FAULT) from None


def _family(
    source: str,
    support: str | None,
    params: list[str] | None,
    variable: str | None,
    name: str | None = None,
) -> sd.Family:
    if support is not None and source in sd.families.names():
        raise sd.ModelError(
            f"{source} has its support already. Leave out --support, or give a formula."
        )
    if support is not None:
        declared = {}
        for each in params or ():
            key, colon, domain = (part.strip() for part in each.partition(":"))
            if not colon or key in declared:
                raise sd.ModelError(
                    f"--param takes NAME:DOMAIN once for each name, such as theta:positive, "
                    f"but got {each!r}."
                )
            declared[key] = domain
        return sd.Family(
            source,
            support=support,
            params=declared,
            variable=variable or "x",
            name=name or "custom",
        )
    if source.lower().endswith(".toml") and not params:
        family = sd.Family.from_toml(source)
    elif params or any(sign in source for sign in "*/^(+"):
        raise sd.ModelError(
            "A formula needs --support, and a --param for each parameter. "
            "A family file ends in .toml."
        )
    else:
        family = sd.families.get(source)
    return family(name=name, variable=variable) if name or variable else family


@app.command()
def families() -> None:
    """List the catalogue."""
    for name in sd.families.names():
        family = sd.families.get(name)
        params = ", ".join(f"{key}: {domain}" for key, domain in family.params.items())
        typer.echo(f"{name:<18} {family.variable}: {family.support}; {params}")
        typer.echo(f"{'':<18} {str(family.density).replace('**', '^')}")


@derive.command("ml")
def derive_ml(
    source: Source,
    support: Support = None,
    params: Params = None,
    variable: Variable = None,
    known: Known = None,
    name: Annotated[
        str | None, typer.Option(help="The family's name; the module is NAME_ml.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help="Write the module and its tests to this package."
        ),
    ] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the steps.")] = Format.text,
) -> None:
    """Maximum likelihood.

    \b
    symdens derive ml weibull --out estimators
    symdens derive ml normal --known sigma
    symdens derive ml "theta^2*x*exp(-theta*x)" --support positive --param theta:positive
    """
    with _working() as progress:
        derivation = sd.derive_ml(_family(source, support, params, variable, name), known or ())
        verification = derivation.verify(progress=progress)
    typer.echo(derivation.to_markdown() if form is Format.markdown else str(derivation))
    if out is not None:
        with _working():
            path = derivation.write(out)
        typer.echo(f"\nWrote {path} and {path.with_name(f'test_{path.name}')}", err=True)
    _exit([verdict.status for verdict in verification.verdicts.values()])


@check.command("ml")
def check_ml(
    source: Source,
    claims: Annotated[
        list[str],
        typer.Option(
            "--claim",
            metavar="'NAME = FORMULA'",
            help="With N, sum(), mean(), median(), min() and max(); repeatable.",
        ),
    ],
    support: Support = None,
    params: Params = None,
    variable: Variable = None,
    known: Known = None,
) -> None:
    """A claimed maximum-likelihood estimate.

    \b
    symdens check ml lindley --claim "theta = 2/mean(x)"
    """
    verdicts = []
    with _working() as progress:
        derivation = sd.derive_ml(_family(source, support, params, variable), known or ())
        for claim in claims:
            name, equals, formula = claim.partition("=")
            if not equals:
                raise sd.ModelError(f"A claim is NAME = FORMULA, but {claim!r} has no '='.")
            progress("the claim")
            verdicts.append(derivation.check(name.strip(), formula.removeprefix("=").strip()))
    for claim, verdict in zip(claims, verdicts, strict=True):
        typer.echo(f"{' '.join(claim.split())}\n  {verdict}")
    _exit([verdict.status for verdict in verdicts])


def _exit(statuses: list[str]) -> None:
    raise typer.Exit(
        REFUTED if "refuted" in statuses else UNDECIDED if "undecided" in statuses else 0
    )


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # the steps are full of Greek
    # A density may begin with a minus, and no option has a single dash.
    app([re.sub(r"^-(?=[^-].*[*/^(])", " -", each) for each in sys.argv[1:]], prog_name="symdens")
