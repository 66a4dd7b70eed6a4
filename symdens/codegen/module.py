"""Assemble the source of a module."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from itertools import starmap
from typing import Any

import sympy as sp

from ..algebra.calculus import Event, Nonzero
from ..algebra.forms import length
from ..model.prior import Prior
from ..model.space import domains
from ..model.statistics import Statistics
from ..model.symmetry import symmetry
from ..model.weighing import log_density
from ..record.censoring import Censored
from ..record.entropy import Maxent
from ..record.estimation import Estimation, Record
from ..record.inference import Inference
from ..record.theory import Theory
from ..record.windows import Smoothing
from ..runtime import Model, arrays, special
from ..runtime.arrays import linear, shapes
from ..runtime.arrays.maxent import Problem as ArrayProblem
from ..runtime.inputs import CENSORING, GROUPING, PLAIN
from ..runtime.maxent import Problem
from ..runtime.parzen import Kernel
from ..runtime.theory import Theory as TheoryModel
from . import parzen, theory
from .arrays.functions import ArrayWriter, write_functions
from .density import conditions, declared, write_density, write_hessian, write_prior
from .estimator import write_estimator
from .layout import WIDTH, docstring_text, statement, text
from .maxent import INTERFACE, write_maxent
from .posterior import write_posterior
from .writer import Writer

_FITS = {
    "maximise": "The estimate: a `Fit` with params, stderr, cov, loglik, status and distribution.",
    "infer": "The `Posterior`: mean, variance, interval, log_evidence, predictive, rvs and update.",
}
_INTERFACE = '''
def fit(data, /, **known):
    """{doc}

    Options: {options}.
    """
    return {solver}(MODEL, data, known)


def logpdf(x, /, **params):
    """The log-density at each point; -inf outside the support."""
    return density.logpdf(MODEL, x, params)


def loglik(data, /, **params):
    """The log-likelihood of a sample."""
    return {sums}.loglik(MODEL, data, params)


def score(data, /, **params):
    """The derivative of the log-likelihood by each unknown."""
    return {sums}.score(MODEL, data, params)


def distribution(**params):
    """One member of the family, with pdf, cdf, ppf, rvs and moments."""
    return density.distribution(MODEL, params)


def rvs(size=None, random_state=None, {only}**params):
    """Random draws."""
    return distribution(**params).rvs(size, random_state)
'''


def source(record: Record) -> str:
    """The docstring, the public functions, the formulas, and the model that lists them."""
    many, censored = record.family.has_arrays, isinstance(record, Censored)
    solved = record.plain if isinstance(record, Censored) and record.plain else record
    writer, package = (ArrayWriter(record), ".arrays") if many else (Writer(solved), "")
    kind: type
    if isinstance(record, Maxent):
        fields, interface = write_maxent(writer, record), INTERFACE
        kind, home, calls = ArrayProblem if many else Problem, f"{package}.maxent", ["solve"]
    elif isinstance(record, Smoothing):
        parzen.write_kernel(writer, record)
        fields, interface = {}, parzen.INTERFACE
        kind, home, calls = Kernel, ".parzen", ["smooth"]
    elif isinstance(record, Theory):
        fields, interface = theory.write_theory(writer, record), theory.INTERFACE
        fields |= _parameters(writer, record)
        kind, home, calls = TheoryModel, ".theory", []
    else:
        if isinstance(writer, ArrayWriter):
            fields = write_functions(writer, record)
        else:
            fields = _write_scalar(writer, solved)
        if censored:
            write_hessian(writer, record)
            fields |= {"censored": True, "marked": solved is record}
        solver = "maximise" if isinstance(record, Estimation) else "infer"
        clash = {"size", "random_state"} & set(record.family.names)
        options = (*PLAIN, *GROUPING * (solver == "maximise"), *CENSORING * censored)
        interface = _INTERFACE.format(
            solver=solver,
            doc=_FITS[solver],
            options=", ".join(options),
            sums="censored" if censored else "density",
            only="/, " if clash else "",
        )
        kind, home, calls = (
            arrays.Model if many else Model,
            package,
            ["density", solver, *["censored"] * censored],
        )
    model, used = _model(record, writer, fields, kind), writer.print.used
    shared = {
        *["Parameter"] * ("Parameter(" in model),
        *["Space"] * many,
        *["theory"] * isinstance(record, Theory),
    }
    wanted = {package: shared | used & {"Conjugate", "Interval", "Log"}}
    wanted[home] = wanted.get(home, set()) | {kind.__name__, *calls}
    for module in (linear, shapes, special):
        wanted[module.__name__.removeprefix("symdens.runtime")] = used & set(module.__all__)
    imports = ["from math import inf", ""] if "inf" in used else []
    for part, names in sorted(wanted.items()):
        imports += _import(f"from .runtime{part} import ", sorted(names)) if names else []
    blocks = [interface.strip(), *("\n".join(lines) for lines in writer.functions.values()), model]
    head = f"{_docstring(record, writer.statistics)}\n\n" + "\n".join(imports)
    return "\n\n\n".join([head, *blocks]) + "\n"


def _import(head: str, names: list[str]) -> list[str]:
    line = head + ", ".join(names)
    return [line] if len(line) <= WIDTH else [head + "(", *(f"    {name}," for name in names), ")"]


def _docstring(record: Record, statistics: Statistics) -> str:
    family, x = record.family, record.family.variable

    def shown(left: object, right: sp.Expr, relation: str = "=") -> str:
        for each in reversed(statistics.within(right)):
            right = right.xreplace({each.symbol: each.meaning})
        right = right.replace(Nonzero, lambda u: u).replace(Event, lambda _: sp.Symbol("event"))
        return f"{left} {relation} {right}"

    def role(symbol: sp.Symbol) -> str:
        return f"{symbol}: {domains(family)[symbol]}{', known' * (symbol in record.known)}"

    sections = {
        "Density": [
            shown(f"p({x})", family.density),
            f"{x}: {family.support}",
            *map(role, record.declared),
        ],
        "Prior": [
            shown(f"p({', '.join(factor.supports)})", factor.density, "=∝"[not factor.normalised])
            for factor in (record.prior.factors if record.prior else ())
        ],
    }
    if isinstance(record, Censored) and record.plain:
        sections["Estimate"] = ["by Newton's method, with the mass of each region by quadrature"]
    elif isinstance(record, Estimation):
        solved = {u: e for u, e in record.results.items() if u not in record.equations}
        sections["Estimate"] = [*starmap(shown, solved.items())]
        sections["Estimate"] += [shown(0, equation) for equation in record.equations.values()]
    elif isinstance(record, Maxent):
        sections["Constraints"] = [shown(f"E({c.feature})", c.value) for c in record.problem.each]
        formulas = record.solved.multipliers.items() if record.solved else ()
        sections["Multipliers"] = [*starmap(shown, formulas)] or ["by Newton's method on the dual"]
    elif isinstance(record, Smoothing):
        sections = {"Kernel": [shown(f"phi({x})", family.density), f"{x}: {family.support}"]}
        sections["Estimate"] = ["sum(phi((x_k - x)/h))/(N*h^l), with phi's product over l axes"]
        sections["Results"] = [*starmap(shown, {**record.constants, **record.results}.items())]
    elif isinstance(record, Theory):
        found = ((name, record.formulas.get(key)) for name, key in record.keys.items())
        sections["Results"] = [shown(n, e) for n, e in found if e is not None and length(e) < 40]
    elif isinstance(record, Inference):
        laws = [f"{key}: {law}" for key, law in record.named.items()]
        sections["Results"] = [*laws, *starmap(shown, record.updates.items())] or ["by quadrature"]
    lines = textwrap.wrap(
        docstring_text(f"{record.title} for the {family.name} family."),
        96,
        break_long_words=False,
    )
    for title, rows in sections.items():
        lines += ["", f"{title}:"] if rows else []
        for formula in rows:
            lines += textwrap.wrap(
                "    " + formula.replace("**", "^"), WIDTH, subsequent_indent=" " * 8
            )
    return '"""' + "\n".join(lines) + '\n"""'


def _repeats(prior: Prior, unknown: sp.Symbol) -> bool:
    """Whether the prior comes full circle over the unknown's domain, as its likelihood does."""
    domain = domains(prior.family)[unknown]
    turn, own = domain.hi - domain.lo, prior.likelihood.params[unknown.name]
    return bool(
        turn == own.hi - own.lo
        and prior.log_density.xreplace({unknown: unknown + turn}) == prior.log_density
    )


def _write_scalar(writer: Writer, record: Record) -> dict[str, object]:
    """Write the functions, and return the model's fields other than those."""
    write_density(writer, record)
    if record.prior:
        write_prior(writer, record.prior)
    if isinstance(record, Estimation):
        own = write_estimator(writer, record)
    else:
        assert isinstance(record, Inference)
        own = write_posterior(writer, record)
    return _parameters(writer, record) | own


def _parameters(writer: Writer, record: Record) -> dict[str, object]:
    """The model's fields that list the parameters, and how they follow the data's units."""
    family = record.family
    likelihood = record.prior.likelihood if record.prior else family
    moves = symmetry(likelihood, log_density(likelihood) if record.prior else record.log_density)
    powers = {symbol.name: power for symbol, power in moves.powers.items()}
    shifting, periodic = ({s.name for s in each} for each in (moves.shifting, moves.periodic))
    if record.prior:
        periodic &= {u.name for u in record.unknowns if _repeats(record.prior, u)}

    entries = {}
    for symbol in family.symbols.values():
        power = powers.get(symbol.name, 0)
        options = {
            f"power={power}": power != 0,
            "shifts=True": symbol.name in shifting,
            "periodic=True": symbol.name in periodic,
        }
        entries[symbol] = [writer.interval(declared(record, symbol)), *filter(options.get, options)]
    return {"parameters": writer.declare(entries), "scalable": bool(moves.powers)}


def _stated(rule: sp.Expr) -> str:
    return f"{rule.lhs} != {rule.rhs}" if isinstance(rule, sp.Ne) else str(rule)


def _model(record: Record, writer: Writer, own: Mapping[str, object], kind: Any) -> str:
    family, printer = record.family, writer.print
    slots = kind.__dataclass_fields__
    fields = {
        "name": text(family.name),
        "variable": text(printer(family.variable)),
        **{name: own[name] for name in ("support", "sizes", "parameters") if name in own},
        "known": writer.names(record.known),
        "hyper": writer.names(record.prior.hyperparameters if record.prior else ()),
        "scalable": own.get("scalable"),
        **{name: f"_{name}" for name in writer.functions if name in slots},
        **own,
    }
    rules = []
    for rule in dict.fromkeys(conditions(record)):
        arguments = ", ".join(writer.arguments([rule]))
        head = f"{text(textwrap.shorten(_stated(rule), 80, placeholder=' ...'))}: "
        *start, end = statement(head, f"lambda {arguments}: {printer(writer.stable(rule))}", 8)
        rules += [*start, end + ","]
    return "\n".join([
        f"MODEL = {kind.__name__}(",
        *(f"    {name}={value}," for name, value in fields.items() if value),
        *(["    conditions={", *rules, "    },"] if rules else ()),
        ")",
    ])  # fmt: skip
