"""The functions of a generated module that lead from statistics to the posterior."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import derivative, expand_logs, log_of
from ..algebra.features import features
from ..algebra.forms import factored
from ..algebra.roots import isolate
from ..record.inference import Closed, Inference
from .averages import write_averages
from .density import at_closed_ends, write_kinks, write_ranges, write_switches
from .layout import listing
from .writer import Writer


def write_posterior(writer: Writer, record: Inference) -> dict[str, object]:
    """Write the functions, and return the model's other fields."""
    assert record.prior
    ends = [end for domain in record.limits.values() for end in (domain.lo, domain.hi)]
    mass = [record.closed.log_mass] if record.closed else []
    statistics = writer.statistics
    tied = not statistics.suffice(record.mean)
    write_averages(writer, ends if tied else [record.mean, *ends, *record.updates.values(), *mass])
    if not tied:
        writer.value("mean_loglik", "The log-likelihood over N.", record.mean)
    write_ranges(writer, record)
    write_kinks(writer, record, record.unknowns)
    write_switches(writer, record)
    if record.moments and not (record.closed and record.closed.predictive is not None):
        entries = dict(zip(("mean", "variance"), record.moments, strict=True))
        if statistics.signs(entries["mean"]) == 1:  # to see it diverge, past where it overflows
            entries["log_mean"] = log_of(entries["mean"], statistics.signs)
        writer.table("moments", "Those of one observation.", entries)
    if record.updates:
        writer.table("update", "The hyperparameters of the posterior.", record.updates)
    return {
        "tied": tied,
        "normalised": record.prior.normalised,
        "conjugate": record.closed and _write_closed(writer, record, record.closed),
    }


def _write_closed(writer: Writer, record: Inference, closed: Closed) -> str:
    _write_results(writer, record, closed)
    show = writer.print
    tables: dict[str, list[str]] = {"marginals": [], "conditionals": [], "standardisers": []}

    def entry(table: str, stem: str, unknown: Symbol) -> str:
        tables[table].append(f'"{show(unknown)}": _{stem}_{show(unknown)}')
        return f"{stem}_{show(unknown)}"

    def density(e: Expr) -> Expr:
        return at_closed_ends(e, record.family)

    for unknown in record.unknowns:
        name = entry("marginals", "log_posterior", unknown)
        writer.value(name, f"ln p({unknown} | data).", density(closed.marginals[unknown]))
    for unknown, e in closed.conditionals.items():
        if others := [u for u in record.unknowns if u != unknown and e.has(u)]:
            name = entry("conditionals", "log_conditional", unknown)
            writer.value(
                name, f"ln p({unknown} | {', '.join(map(str, others))}, data).", density(e)
            )
            if pair := _standardiser(writer, e, unknown, others):
                lines, texts = writer.prepare(pair)
                doc = "The origin and the unit of that, which alone depend on what is given."
                body = lines + listing("return (", texts, ")")
                writer.define(entry("standardisers", "standard", unknown), doc, pair, body)
    fields = {"results": "_results"}
    if closed.predictive is not None:
        writer.value("log_predictive", f"ln p({writer.x} | data).", density(closed.predictive))
        fields["predictive"] = "_log_predictive"
    return conjugate(writer, fields, tables)


def conjugate(writer: Writer, fields: Mapping[str, str], tables: Mapping[str, list[str]]) -> str:
    """The call that builds a model's `conjugate`. A table with no items is left out."""
    writer.print.used.add("Conjugate")
    lines = [f"        {key}={value}," for key, value in fields.items()]
    for key, items in tables.items():
        lines += listing(f"{key}={{", items, "},", 8) if items else []
    return "\n".join(["Conjugate(", *lines, "    )"])


def _write_results(writer: Writer, record: Inference, closed: Closed) -> None:
    entries = {"log_mass": (closed.log_mass, record.needs)}
    for each in record.quantities.values():
        if (moment := each.kind.partition(".")[2]) in ("mean", "variance"):
            key = moment if each.unknown is None else f"{moment} {writer.print(each.unknown)}"
            entries[key] = each.value, each.needs
    lines, texts = writer.prepare([value for value, _ in entries.values()])
    items = []
    for (key, (_, needs)), text in zip(entries.items(), texts, strict=True):
        if tests := [writer.print(_positive(writer.stable(need))) for need in dict.fromkeys(needs)]:
            test = tests[0] if len(tests) == 1 else " & ".join(f"({each})" for each in tests)
            text = f"where({test}, {text}, nan)"
            writer.print.used |= {"where", "nan"}
        items.append(f'"{key}": {text}')
    doc = "ln ∫ prior × likelihood, the moments of each unknown, and those of a new observation."
    uses = [e for value, needs in entries.values() for e in (value, *needs)]
    writer.define("results", doc, uses, lines + listing("return {", items, "}"))


def _positive(e: Expr) -> Expr:
    number, rest = e.as_coeff_Add()
    return sp.Gt(rest, -number, evaluate=False)


def _standardiser(
    writer: Writer, e: Expr, unknown: Symbol, others: list[Symbol]
) -> list[Expr] | None:
    """The mode and a unit from its curvature, if in those the density is free of the others."""
    signs, z = writer.statistics.signs, sp.Dummy(real=True)
    slope = derivative(e, unknown)
    origin = isolate(factored(slope), sp.S.Zero, unknown, signs)
    if origin is None or signs.range_of(unknown) != (-sp.oo, sp.oo):
        return None
    unit = sp.sqrt(factored(-1 / derivative(slope, unknown).xreplace({unknown: origin})))
    parts = features(expand_logs(e.xreplace({unknown: origin + unit * z}), signs), z, signs)
    free = not any((f * factored(c)).has(*others) for f, c in parts.items() if f != 1)
    return [origin, unit] if free else None
