"""The options that commands share, and the families and priors that they spell."""

from __future__ import annotations

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import symdens as sd


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"
    html = "html"


class Method(StrEnum):
    ml = "ml"
    map = "map"
    posterior = "posterior"
    maxent = "maxent"
    parzen = "parzen"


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
Priors = Annotated[
    list[str] | None,
    typer.Option(
        "--prior",
        metavar="[NAME=]PRIOR",
        help="conjugate (the default), flat, jeffreys, 'gamma(alpha=2, beta=1)', a formula such "
        "as 1/sigma, or a TOML file; repeat for each unknown.",
    ),
]
Over = Annotated[
    str, typer.Argument(metavar="SUPPORT", help="real, positive, '[a, b]', 1..6, real^l and so on.")
]
Constraints = Annotated[
    list[str] | None,
    typer.Option(
        "--constraint",
        metavar="FEATURE[=MEAN]",
        help="A function of the variable, and its mean as a number or a formula; repeatable.",
    ),
]
Base = Annotated[
    str | None, typer.Option(metavar="FORMULA", help="The measure that the entropy is relative to.")
]
Kernel = Annotated[
    str,
    typer.Argument(
        metavar="KERNEL", help="A kernel's name, a TOML file, or a density with --support."
    ),
]
Dimension = Annotated[int | None, typer.Option(metavar="L", help="If it is not to stay symbolic.")]
Name = Annotated[
    str | None, typer.Option(help="The family's name, which the module's starts with.")
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", file_okay=False, help="Write the module and its tests to this package."
    ),
]
Form = Annotated[Format, typer.Option("--format", help="How to print the steps.")]
Claims = Annotated[
    list[str],
    typer.Option(
        "--claim",
        metavar="'NAME = FORMULA'",
        help="With N, sum(), mean(), median(), min() and max(); repeatable.",
    ),
]


def _is_file(source: str) -> bool:
    return source.lower().endswith(".toml")


def is_formula(source: str) -> bool:
    """And neither a name nor a family file."""
    return not _is_file(source) and any(sign in source for sign in "*/^(+")


def _declared(params: list[str] | None) -> dict[str, str]:
    declared = {}
    for each in params or ():
        key, colon, domain = (part.strip() for part in each.partition(":"))
        if not colon or key in declared:
            raise sd.ModelError(
                f"--param takes NAME:DOMAIN once for each name, such as theta:positive, "
                f"but got {each!r}."
            )
        declared[key] = domain
    return declared


def maxent_of(
    support: str,
    constraints: list[str] | None,
    base: str | None,
    params: list[str] | None,
    variable: str | None,
    name: str | None = None,
) -> sd.MaxentDerivation:
    sides = (re.split(r"(?<![<>=!])=(?!=)", each, maxsplit=1) for each in constraints or ())
    return sd.derive_maxent(
        support,
        [(*pair, None)[:2] for pair in sides],
        base=base,
        params=_declared(params),
        variable=variable or "x",
        name=name or "custom",
    )


def family_of(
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
        return sd.Family(
            source,
            support=support,
            params=_declared(params),
            variable=variable or "x",
            name=name or "custom",
        )
    if _is_file(source) and not params:
        family = sd.Family.from_toml(source)
    elif params or is_formula(source):
        raise sd.ModelError(
            "A formula needs --support, and a --param for each parameter. "
            "A family file ends in .toml."
        )
    else:
        family = sd.families.get(source)
    return family(name=name, variable=variable) if name or variable else family


def kernel_of(
    source: str, support: str | None, variable: str | None, name: str | None = None
) -> sd.Family:
    if support is None and re.fullmatch(r"[\w -]+", source):
        return sd.families.kernel(source)(name=name) if name else sd.families.kernel(source)
    return family_of(source, support, None, variable, name)


def prior_of(options: list[str] | None) -> dict[str, object] | str | sd.Family:
    """One prior for every unknown, or one for each name."""

    def read(text: str) -> str | sd.Family:
        return sd.Family.from_toml(text) if _is_file(text) else text

    named: dict[str, object] = {}
    for option in options or ():
        match = re.fullmatch(r"\s*(\w+)\s*[=~](.*)", option, re.DOTALL)
        if match is None and len(options or ()) == 1:
            return read(option.strip())
        if match is None or match[1] in named:
            raise sd.ModelError(
                "Several --prior options take NAME=PRIOR once for each name, such as mu=flat, "
                f"but got {option!r}."
            )
        named[match[1]] = read(match[2].strip())
    return named or "conjugate"
