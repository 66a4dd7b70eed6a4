"""The fit command: its options, and the order of its work."""

from __future__ import annotations

import codecs
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import symdens as sd

from .arguments import Base, Method, Params, Priors, Variable
from .running import leave, say, working


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def _column(text: str) -> Any:
    return _option("COLUMN", text)


Text = str | None
Texts = list[str] | None


def fit(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Text, a workbook or .npy; - is standard input.")
    ],
    family: Annotated[
        Texts,
        _option(
            "FAMILY",
            "A catalogue name, a TOML file, or a density with --support. Repeat it to compare; "
            "leave it out to compare the catalogue.",
            "--family",
        ),
    ] = None,
    column: Annotated[
        Texts, _option("COLUMN", "The data, by name or number; repeat for vectors.", "--column")
    ] = None,
    weights: Annotated[Text, _column("How often each row counts.")] = None,
    by: Annotated[Text, _column("Fit each group of rows.")] = None,
    omit_missing: Annotated[
        bool, typer.Option("--omit-missing", help="Leave out, and count, rows that lack a value.")
    ] = False,
    method: Annotated[
        Method | None, typer.Option(help="By default ml, or what the other options imply.")
    ] = None,
    known: Annotated[
        Texts, _option("NAME=VALUE", "A known parameter, or one of the prior; repeatable.")
    ] = None,
    priors: Priors = None,
    support: Annotated[Text, _option("DOMAIN", "Of a formula, or for maximum entropy.")] = None,
    params: Params = None,
    variable: Variable = None,
    discrete: Annotated[
        bool | None,
        typer.Option("--discrete/--continuous", help="Compare mass functions, or densities."),
    ] = None,
    event: Annotated[Text, _column("1 for an exact value, 0 if censored on the right.")] = None,
    right_censored: Annotated[Text, _column("1 where the true value is greater.")] = None,
    left_censored: Annotated[Text, _column("1 where the true value is no greater.")] = None,
    interval_end: Annotated[Text, _column("The upper end, where a value is an interval.")] = None,
    truncated_below: Annotated[Text, _option("NUMBER|COLUMN", "Nothing less is seen.")] = None,
    truncated_above: Annotated[Text, _option("NUMBER|COLUMN", "Nothing more is seen.")] = None,
    kernel: Annotated[Text, _option("KERNEL", "Of a Parzen estimate.", "--kernel")] = None,
    bandwidth: Annotated[Text, _option("H|RULE", "Of a Parzen estimate; by default isj.")] = None,
    constraint: Annotated[
        Texts, _option("FEATURE", "For maximum entropy: a mean to match; repeatable.")
    ] = None,
    base: Base = None,
    level: Annotated[float, _option("P", "Of the intervals.")] = 0.95,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[Path | None, _option("FILE", "Draw the fit: .png, .svg or .pdf.")] = None,
    report: Annotated[
        Path | None, _option("FILE", "The fit and its verified steps: .html, .md, .tex or .txt.")
    ] = None,
    delimiter: Annotated[Text, _option("CHARACTER", "Or tab, space, or none.")] = None,
    decimal: Annotated[Text, _option("MARK", "'.' or ','.")] = None,
    header: Annotated[int | None, _option("ROW", "The row of names; 0 if there is none.")] = None,
    skip: Annotated[Texts, _option("ROWS", "Such as 7, 7-9 or 120-; repeatable.")] = None,
    sheet: Annotated[Text, _option("NAME", "Of a workbook.")] = None,
    encoding: Annotated[Text, _option("NAME", "If it is not Unicode or Windows-1252.")] = None,
) -> None:
    """Fit a family to the data in a file, or compare several.

    \b
    symdens fit waits.csv --column minutes --family gamma --plot waits.png
    symdens fit waits.csv --column minutes --family gamma --family weibull
    symdens fit counts.xlsx --family poisson --prior "lambda=gamma(alpha=2, beta=1)"
    symdens fit waits.csv --column minutes --method parzen
    """
    from .tables.data import read
    from .tables.sources import Dialect

    with working("Reading"):
        if not 0 < level < 1:
            raise sd.DataError(f"--level is {level:g}, but lies between 0 and 1, such as 0.95.")
        if event and right_censored:
            raise sd.DataError("--event is the opposite of --right-censored. Pass one of them.")
        ends = {"truncated_below": truncated_below, "truncated_above": truncated_above}
        limits = {role: float(end) for role, end in ends.items() if end and _is_number(end)}
        named = {"weights": weights, "by": by, "event": event, "right_censored": right_censored}
        named |= {"left_censored": left_censored, "interval_end": interval_end, **ends}
        roles = {k: name for k, name in named.items() if name is not None and k not in limits}
        dialect = Dialect(
            _delimiter(delimiter), _mark(decimal), _codec(encoding), sheet, header, _rows(skip)
        )
        data = read(file, column or (), roles, dialect, omit_missing)
    for note in data.notes:
        say(note)

    from . import saving, summaries
    from .methods import Request, run

    with working("Fitting") as progress:
        saving.require_paths(file, plot, report)
        request = Request(
            method, family or [], support, params, variable, known or [], priors, discrete,
            kernel, bandwidth, constraint, base, limits, omit_missing,
        )  # fmt: skip
        outcome = run(request, data)
        summary = summaries.of(outcome, level)
    typer.echo(summary.json() if as_json else summary.text)
    statuses = []
    with working("Saving") as progress:
        if plot:
            saving.plot(outcome, plot)
        if report:
            statuses = saving.report(outcome, summary.text, report, progress)
    for path in filter(None, (plot, report)):
        say(f"Wrote {path}")
    leave(statuses)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", text))


def _delimiter(text: Text) -> Text:
    text = {"\t": "tab", "\\t": "tab", " ": "space"}.get(text or "", text)
    if text in (None, "tab", "space", "none") or re.fullmatch(r'[^"\r\n]', text or ""):
        return text
    raise sd.DataError(f"--delimiter is {text!r}, but takes one character, tab, space or none.")


def _mark(text: Text) -> Text:
    if text not in (None, ".", ","):
        raise sd.DataError(f"--decimal is {text!r}, but takes '.' or ','.")
    return text


def _codec(name: Text) -> Text:
    try:
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise sd.DataError(f"There is no encoding {name!r}. Give one such as cp1250.") from None


def _rows(options: Texts) -> tuple[range, ...]:
    found = []
    for part in (part.strip() for option in options or () for part in option.split(",")):
        match = re.fullmatch(r"(\d{1,9})(?:(-)(\d{0,9}))?", part)
        last = match and int(match[3] or (sys.maxsize if match[2] else match[1]))
        if not (match and last and int(match[1]) <= last):
            raise sd.DataError(f"--skip takes rows such as 7, 7-9 or 120-, but got {part!r}.")
        found.append(range(int(match[1]), last + 1))
    return tuple(found)
