"""The functions of a generated module for arrays, and the fields of the model that lists them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import sympy as sp
from sympy import Expr, Symbol

from ...algebra.arrays.calculus import gradient
from ...algebra.arrays.nodes import is_array, is_column, shape_of
from ...algebra.arrays.normal import neat, normal, put
from ...algebra.signs import Signs
from ...algebra.stable import call, stabilised
from ...families.shapes import RADIUS, shape
from ...model.arrays.statistics import ArrayStatistics
from ...model.domain import WORDS, Domain
from ...model.family import Family
from ...model.space import domains
from ...record.estimation import Estimation, Record
from ...record.inference import Inference
from ..averages import write_statistics
from ..estimator import write_solution
from ..layout import listing, text
from ..posterior import conjugate
from ..writer import Writer
from .careful import careful
from .lowering import Lowering

Fields = dict[str, object]


class ArrayWriter(Writer):
    """Lowers each formula before it is stabilised."""

    sums = ArrayStatistics

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.lowering = Lowering(self.statistics.signs)

    def stable(self, e: Expr) -> Expr:
        return stabilised(self.lowering(careful(e)), Signs({}))

    def reads(self, e: Expr) -> set[Symbol]:
        return set(self.lowering(e).free_symbols)

    def summand(self, term: Expr) -> str:
        return self.print(term)

    def space(self, domain: Domain) -> str:
        def size(e: Expr) -> str:
            return text(self.print(e)) if e.is_Symbol else str(e)

        parts = []
        if domain.entry != WORDS["real"]:
            sizes = ", ".join(self.arguments([domain.lo, domain.hi]))
            parts.append(f"lambda {sizes}: " * bool(sizes) + self.interval(domain))
        if domain.shape:
            parts.append(
                f"shape=({', '.join(map(size, domain.shape))}{',' * is_column(domain.symbol('a'))})"
            )
        parts += [f"total={size(domain.total)}"] if domain.total is not None else []
        return f"Space({', '.join(parts + ['definite=True'] * domain.definite)})"

    def sizes(self, family: Family) -> str:
        """The family's name for each size, by Python's; nothing if there are none."""
        items = [f"{text(self.print(size))}: {text(name)}" for name, size in family.sizes.items()]
        return f"{{{', '.join(items)}}}" if items else ""

    def parameters(
        self, declared: Mapping[Symbol, Domain], indent: int, shifting: Iterable[Symbol] = ()
    ) -> str:
        entries = {
            s: [self.space(d), *["shifts=True"] * (s in shifting)] for s, d in declared.items()
        }
        return self.declare(entries, indent)


def write_functions(writer: ArrayWriter, record: Record) -> Fields:
    """Write them all, and return the model's fields other than those functions."""
    assert isinstance(record, Estimation | Inference)
    family, statistics, log_p = record.family, writer.statistics, record.log_density
    writer.value("log_density", "ln p(x).", log_p)
    write_shape(
        writer,
        "shape",
        "The form of the density, for draws and moments.",
        log_p,
        writer.x,
        family.support,
    )
    scores = {u: neat(statistics.derivative(record.mean, u)) for u in record.unknowns}
    results = record.solutions if isinstance(record, Estimation) else record.updates
    needed = statistics.within(record.mean, *scores.values(), *results.values(), *record.needs)
    if fixed := [each for each in needed if not statistics.tied(each.term)]:
        write_statistics(writer, fixed)
    if moving := {each.symbol: each.term for each in needed if statistics.tied(each.term)}:
        doc = "The terms that hold an unknown. Their means, under these names, change as it does."
        lines, texts = writer.prepare(writer.lowering.term(careful(e)) for e in moving.values())
        lines += writer.returning(dict(zip(moving, texts, strict=True)))
        writer.define("terms", doc, moving.values(), lines)
    writer.value("mean_loglik", "The log-likelihood over N.", record.mean)
    writer.table("scores", "Its gradient by each unknown.", shaped(scores))

    fields: Fields = {
        "support": writer.space(family.support),
        "parameters": writer.parameters(domains(family), 4, _shifting(record)),
        "sizes": writer.sizes(family),
    }
    if isinstance(record, Estimation):
        return fields | _write_estimator(writer, record)
    pairs = [(s.symbol, statistics.name("mean", s.term)) for s in fixed if s.kind != "mean"]
    spreads = [": ".join(text(writer.print(each)) for each in pair) for pair in pairs]
    return (
        fields
        | {"spreads": spreads and f"{{{', '.join(spreads)}}}"}
        | _write_posterior(writer, record)
    )


def shaped(entries: Mapping[Symbol, Expr]) -> dict[Symbol, Expr]:
    """A 0 for an array is one of its shape."""
    return {
        u: call("zeros", *shape_of(u)) if e == 0 and is_array(u) else e for u, e in entries.items()
    }


def _write_estimator(writer: ArrayWriter, record: Estimation) -> Fields:
    every = domains(record.family)
    if record.solutions:
        write_solution(writer, shaped(record.solutions))
    if free := [
        u for u in record.unknowns if every[u].entry == WORDS["real"] and not every[u].definite
    ]:
        doc = "The gradient of ln p(x) by each unknown with no bounds, which gives it a scale."
        writer.table("slopes", doc, {u: neat(gradient(record.log_density, u)) for u in free})
    if prior := record.prior:
        doc = "ln p of the unknowns" + ("." if prior.normalised else ", but for a constant.")
        writer.value("log_prior", doc, prior.log_density)
        pulls = {u: neat(gradient(prior.log_density, u)) for u in record.unknowns}
        writer.table("prior_scores", "Its gradient by each unknown.", pulls)
    return {"iterated": writer.names(record.equations), "unique": record.unique}


def _write_posterior(writer: ArrayWriter, record: Inference) -> Fields:
    assert record.closed and record.prior
    closed, every, show = record.closed, domains(record.family), writer.print
    tables: dict[str, list[str]] = {"conditionals": [], "marginals": [], "shapes": []}

    def density(name: str, doc: str, e: Expr, v: Symbol, domain: Domain) -> str:
        if f"log_{name}" not in writer.functions:
            writer.value(f"log_{name}", doc, e)
            if write_shape(writer, f"shape_{name}", "Its form.", e, v, domain):
                tables["shapes"].append(f"_log_{name}: _shape_{name}")
        return f"_log_{name}"

    writer.table("update", "The hyperparameters of the posterior.", shaped(record.updates))
    writer.value("log_mass", "ln ∫ prior × likelihood.", closed.log_mass)
    for table, entries in (("marginals", closed.marginals), ("conditionals", closed.conditionals)):
        for u, e in entries.items():
            others = [f"{other}, " for other in record.unknowns if other != u and e.has(other)]
            name = f"{'conditional' if others else 'posterior'}_{show(u)}"
            function = density(name, f"ln p({u} | {''.join(others)}data).", e, u, every[u])
            tables[table].append(f"{text(show(u))}: {function}")
    fields = {"update": "_update", "updated": writer.parameters(record.ranges, 8)}
    fields["log_mass"] = "_log_mass"
    if closed.predictive is not None:
        doc, support = f"ln p({writer.x} | data).", record.family.support
        fields["predictive"] = density("predictive", doc, closed.predictive, writer.x, support)
    return {"normalised": record.prior.normalised, "conjugate": conjugate(writer, fields, tables)}


def write_shape(
    writer: ArrayWriter, name: str, doc: str, e: Expr, v: Symbol, domain: Domain
) -> bool:
    """Whether the density has a shape, and so a function that builds it."""
    if not domain.shape or (found := shape(e, v, domain, writer.statistics.signs)) is None:
        return False
    lines, texts = writer.prepare(uses := list(found.arguments.values()))
    items = [f"{key}={value}" for key, value in zip(found.arguments, texts, strict=True)]
    if found.level is not None:
        variable = v if found.kind == "Independent" else sp.Dummy("q")
        level = found.level.xreplace({RADIUS: variable})
        items.append(f"level=lambda {writer.print(variable)}: {writer.print(writer.stable(level))}")
        uses += level.free_symbols - {v}
    if found.kind == "Independent":
        near = [
            s
            for s in sorted(level.free_symbols - {v}, key=str)
            if shape_of(s) in ((1, 1), shape_of(v))
        ]
        items += [f"entries={writer.interval(domain)}", f"size={writer.print(domain.shape[0])}"]
        items.append(f"near=({''.join(f'{writer.print(s)}, ' for s in near).strip()})")
        uses.append(domain.shape[0])
    writer.print.used |= {found.kind, *["Exponentials"] * found.logs}
    head, tail = (f"Exponentials({found.kind}(", "))") if found.logs else (f"{found.kind}(", ")")
    writer.define(name, doc, uses, lines + listing(f"return {head}", items, tail))
    return True


def _shifting(record: Record) -> Sequence[Symbol]:
    """The parameters that follow the data, if the problem stays the same under x → x + d."""
    family, x = record.family, record.family.variable
    if (
        not isinstance(record, Estimation)
        or family.support.entry != WORDS["real"]
        or family.support.definite
    ):
        return ()
    like = [symbol for symbol, domain in domains(family).items() if domain == family.support]
    whole = normal(record.log_density + (record.prior.log_density if record.prior else 0))
    move = family.support.symbol("#d")
    for count in range(1, min(len(like), 3) + 1):
        for chosen in combinations(like, count):
            if put(whole, {s: s + move for s in (x, *chosen)}) == whole:
                return chosen
    return ()
