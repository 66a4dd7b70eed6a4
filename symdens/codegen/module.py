"""Assemble the source of an estimator's module."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

import sympy as sp

from ..algebra.calculus import Nonzero
from ..model.space import domains, hull
from ..model.statistics import Statistics
from ..record.estimation import Estimation
from .density import write_density
from .estimator import has_median, regular, write_estimator
from .layout import WIDTH, docstring_text, listing, text
from .symmetry import symmetry
from .writer import Writer

_INTERFACE = '''
def fit(data, /, **known):
    """The estimate: a `Fit` with params, stderr, cov, loglik, status and distribution."""
    return maximise(MODEL, data, known)


def logpdf(x, /, **params):
    """The log-density at each point; -inf outside the support."""
    return density.logpdf(MODEL, x, params)


def loglik(data, /, **params):
    """The log-likelihood of a sample."""
    return density.loglik(MODEL, data, params)


def score(data, /, **params):
    """The derivative of the log-likelihood by each unknown."""
    return density.score(MODEL, data, params)


def distribution(**params):
    """One member of the family, with pdf, cdf, ppf, rvs and moments."""
    return density.distribution(MODEL, params)


def rvs(size=None, random_state=None, {only}**params):
    """Random draws."""
    return distribution(**params).rvs(size, random_state)
'''


def source(record: Estimation) -> str:
    """The docstring, the public functions, the formulas, and the model that lists them."""
    writer = Writer(record)
    write_density(writer, record)
    write_estimator(writer, record)
    model, printer = _model(record, writer), writer.print
    clash = {"size", "random_state"} & set(record.family.params)
    classes = sorted({"Interval", "Model", "Parameter"} | printer.used & {"Log"})
    functions = sorted(printer.used - {"inf", "Log"})
    imports = [
        *(["from math import inf", ""] if "inf" in printer.used else ()),
        f"from .runtime import {', '.join(classes)}, density, maximise",
        *(_import("from .runtime.special import ", functions) if functions else ()),
    ]
    blocks = [
        _INTERFACE.strip().format(only="/, " if clash else ""),
        *("\n".join(lines) for lines in writer.functions.values()),
        model,
    ]
    head = f"{_docstring(record, writer.statistics)}\n\n" + "\n".join(imports)
    return "\n\n\n".join([head, *blocks]) + "\n"


def _import(head: str, names: list[str]) -> list[str]:
    line = head + ", ".join(names)
    return [line] if len(line) <= WIDTH else [head + "(", *(f"    {name}," for name in names), ")"]


def _docstring(record: Estimation, statistics: Statistics) -> str:
    family, x = record.family, record.family.variable

    def shown(left: object, right: sp.Expr) -> str:
        for each in reversed(statistics.within(right)):
            right = right.xreplace({each.symbol: sp.Function(each.kind)(each.term)})
        return f"{left} = {right.replace(Nonzero, lambda u: u)}"

    def role(symbol: sp.Symbol) -> str:
        return f"{symbol}: {domains(family)[symbol]}{', known' * (symbol in record.known)}"

    sections = {
        "Density": [
            shown(f"p({x})", family.density),
            f"{x}: {family.support}",
            *map(role, domains(family)),
        ],
        "Estimate": [
            *(shown(u, e) for u, e in record.results.items() if u not in record.equations),
            *(shown(0, equation) for equation in record.equations.values()),
        ],
    }
    lines = textwrap.wrap(
        docstring_text(f"Maximum likelihood for the {family.name} family."),
        96,
        break_long_words=False,
    )
    for title, formulas in sections.items():
        lines += ["", f"{title}:"]
        for formula in formulas:
            lines += textwrap.wrap(
                "    " + formula.replace("**", "^"), WIDTH, subsequent_indent=" " * 8
            )
    return '"""' + "\n".join(lines) + '\n"""'


def _model(record: Estimation, writer: Writer) -> str:
    family, printer = record.family, writer.print
    moves = symmetry(family, record.log_density)

    def names(symbols: Iterable[sp.Symbol]) -> str:
        items = [text(printer(s)) for s in symbols]
        return f"({', '.join(items)}{',' * (len(items) == 1)})"

    parameters = []
    for symbol, domain in domains(family).items():
        power = moves.powers.get(symbol, 0)
        options = {
            f"power={power}": power != 0,
            "shifts=True": symbol in moves.shifting,
            "periodic=True": symbol in moves.periodic,
            f"spelling={text(symbol.name)}": printer(symbol) != symbol.name,
        }
        parts = [text(printer(symbol)), writer.interval(hull(domain, family))]
        parameters += listing("Parameter(", parts + [k for k, on in options.items() if on], "),", 8)
    fields = {
        "known": names(record.known) if record.known else "",
        "iterated": names(record.equations) if record.equations else "",
        "regular": names(regular(record)),
        "median": has_median(record),
        "scalable": bool(moves.powers),
        "unique": record.unique,
        **{name: f"_{name}" for name in writer.functions},
    }
    return "\n".join([
        "MODEL = Model(",
        f"    name={text(family.name)},",
        f"    variable={text(printer(family.variable))},",
        "    parameters=(", *parameters, "    ),",
        *(f"    {name}={value}," for name, value in fields.items() if value),
        ")",
    ])  # fmt: skip
