"""Write formulas as Python functions whose arguments are the symbols that they use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from ..algebra.calculus import Event
from ..algebra.forms import length
from ..algebra.stable import stabilised
from ..model.domain import Domain
from ..model.space import signs_of
from ..model.statistics import Statistics
from ..record.censoring import Censored
from ..record.estimation import Record
from ..record.inference import Inference
from ..record.steps import N
from .layout import listing, statement, text
from .printer import Printer, plain
from .sharing import Assignments, shared

_EVENT = Symbol("_event", nonnegative=True)
Lines = list[str]


class Writer:
    """Collects the functions of one module, under the names of `runtime.Model`'s fields."""

    sums = Statistics

    def __init__(self, record: Record) -> None:
        family = record.family
        self.x, self.symbols = family.variable, [family.variable, *family.names.values(), N]
        self.symbols += record.updates if isinstance(record, Inference) else ()
        self.print = Printer(self.symbols, family.has_arrays)
        marked = isinstance(record, Censored) and not record.plain
        self.observation = [self.print(s) for s in (self.x, *[_EVENT] * marked)]
        self.statistics = self.sums(self.x, record.unknowns, signs_of(family), record.statistics)
        if isinstance(record, Inference):
            self.statistics.signs.ranges |= {s: (d.lo, d.hi) for s, d in record.ranges.items()}
        self.functions: dict[str, Lines] = {}
        self.in_parts: dict[Symbol, Expr] = {}  # statistics that are taken as sums of others

    def stable(self, e: Expr) -> Expr:
        return stabilised(e, self.statistics.signs).xreplace(
            {Event(self.x): _EVENT, **self.in_parts}
        )

    def summand(self, term: Expr) -> str:
        """A term to be averaged; a logarithm is left to the sum, which needs far fewer of them."""
        name = term.func.__name__
        if name not in ("log", "log1p"):
            return self.print(term)
        self.print.used.add("Log")
        return f"Log({self.print(term.args[0] + int(name == 'log1p'))})"

    def interval(self, domain: Domain) -> str:
        stable = replace(domain, lo=self.stable(domain.lo), hi=self.stable(domain.hi))
        return self.print.interval(stable)

    def assign(self, assignments: Assignments) -> Lines:
        pairs = [(self.print(symbol), self.print(e)) for symbol, e in assignments]
        return [line for name, text in pairs for line in statement(f"{name} = ", text)]

    def returning(self, entries: Mapping[Symbol, str]) -> Lines:
        """A statement that returns the entries by name."""
        items = [f'"{self.print(symbol)}": {text}' for symbol, text in entries.items()]
        return listing("return {", items, "}")

    def prepare(self, formulas: Iterable[Expr]) -> tuple[Lines, list[str]]:
        """Lines that compute what the formulas share, and the text of each formula."""

        def costly(e: Expr) -> bool:
            return bool(e.has(self.x) or (e.atoms(sp.Function) and e.free_symbols) or length(e) > 8)

        common, results = shared([self.stable(e) for e in formulas], costly)
        return self.assign(common), [self.print(e) for e in results]

    def names(self, symbols: Iterable[Symbol]) -> str:
        """A tuple of Python names; nothing if there are none."""
        items = [f'"{self.print(symbol)}"' for symbol in symbols]
        return f"({', '.join(items)}{',' * (len(items) == 1)})" if items else ""

    def declare(self, entries: Mapping[Symbol, Sequence[str]], indent: int = 4) -> str:
        """A tuple of `Parameter`s, from the arguments that follow each one's name."""
        lines = []
        for symbol, parts in entries.items():
            spelling = [f"spelling={text(symbol.name)}"] * (self.print(symbol) != symbol.name)
            lines += listing(
                "Parameter(", [text(self.print(symbol)), *parts, *spelling], "),", indent + 4
            )
        return "\n".join(["(", *lines, " " * indent + ")"]) if lines else "()"

    def reads(self, e: Expr) -> set[Symbol]:
        """The symbols that the code of a formula needs."""
        return set(e.xreplace(self.in_parts).free_symbols)

    def arguments(self, uses: Iterable[Expr]) -> list[str]:
        free = set().union(*map(self.reads, uses))
        every = (*self.symbols, *self.statistics.by_symbol)
        return [self.print(s) for s in every if plain(s) in free]

    def define(
        self, name: str, doc: str, uses: Iterable[Expr], body: Lines, first: Sequence[str] = ()
    ) -> None:
        names = self.arguments(uses)
        head = listing(f"def _{name}(", list(dict.fromkeys([*first, *names])), "):", 0)
        self.functions[name] = [*head, f'    """{doc}"""', *body]
        self.print.end_function()

    def value(self, name: str, doc: str, e: Expr) -> None:
        lines, (text,) = self.prepare([e])
        self.define(name, doc, [e], lines + statement("return ", text))

    def table(self, name: str, doc: str, entries: Mapping[Symbol, Expr]) -> None:
        lines, texts = self.prepare(entries.values())
        lines += self.returning(dict(zip(entries, texts, strict=True)))
        self.define(name, doc, entries.values(), lines)

    def triangle(self, name: str, doc: str, vector: list[Expr], rows: list[list[Expr]]) -> None:
        """The lower half of a matrix, after a gradient if there is one."""
        entries = [*vector, *(entry for row in rows for entry in row)]
        lines, texts = self.prepare(entries)
        rest = iter(texts[len(vector) :])
        matrix = [f"[{', '.join(next(rest) for _ in row)}]" for row in rows]
        if vector:
            lines += listing("gradient = [", texts[: len(vector)], "]")
        lines += listing("return gradient, [" if vector else "return [", matrix, "]")
        self.define(name, doc, entries, lines)

    def listed(self, name: str, doc: str, formulas: Sequence[Expr]) -> None:
        lines, texts = self.prepare(formulas)
        self.define(name, doc, formulas, lines + listing("return [", texts, "]"))

    def range(self, name: str, doc: str, domain: Domain) -> None:
        self.define(name, doc, [domain.lo, domain.hi], statement("return ", self.interval(domain)))
