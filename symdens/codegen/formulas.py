"""The mathematics of a generated module, one function at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy as sp
from sympy import Expr, Symbol, oo

from ..algebra.calculus import derivative, expand_logs
from ..algebra.forms import expanded, gathered, length
from ..algebra.roots import isolate
from ..algebra.stable import call, stabilised
from ..model.domain import Domain
from ..model.space import breaks, domains, hull, kinks, signs_of
from ..model.statistics import Statistic, Statistics
from ..record.estimation import Estimation
from .printer import Printer, listing, statement
from .sharing import Assignments, multiplied_up, shared

Lines = list[str]


class Formulas:
    """Source for each formula of `runtime.Model`, by its field name, in reading order."""

    def __init__(self, record: Estimation, printer: Printer) -> None:
        family = record.family
        self.record, self.print, self.x = record, printer, family.variable
        self.statistics = Statistics(self.x, record.unknowns, signs_of(family), record.statistics)
        self.functions: dict[str, Lines] = {}
        self.median = any(
            each.kind == "median" for each in self.statistics.within(*record.solutions.values())
        )
        self.regular = [
            u
            for u in record.unknowns
            if not domains(family)[u].integer
            and not (u in record.direct and u in family.support.free_symbols)
        ]
        self._density()
        self._estimate()
        self._conditions()

    def _stable(self, e: Expr) -> Expr:
        return stabilised(e, self.statistics.signs)

    def _define(
        self, name: str, doc: str, uses: Sequence[Expr], body: Lines, first: str = ""
    ) -> None:
        free = set().union(*(e.free_symbols for e in uses))
        order = [self.x, *self.record.family.symbols.values(), *self.statistics.by_symbol]
        names = [self.print.name(s) for s in order if s in free]
        arguments = list(dict.fromkeys([first, *names] if first else names))
        self.functions[name] = [
            *listing(f"def _{name}(", arguments, "):", 0),
            f'    """{doc}"""',
            *body,
        ]

        self.print.end_function()

    def _assign(self, assignments: Assignments) -> Lines:
        return [
            line for s, e in assignments for line in statement(f"{self.print(s)} = ", self.print(e))
        ]

    def _prepared(self, formulas: Sequence[Expr]) -> tuple[Lines, list[str]]:
        """Lines that compute what the formulas share, and the text of each formula."""

        def costly(e: Expr) -> bool:
            return bool(e.has(self.x) or (e.atoms(sp.Function) and e.free_symbols) or length(e) > 8)

        common, results = shared([self._stable(e) for e in formulas], costly)
        return self._assign(common), [self.print(e) for e in results]

    def _value(self, name: str, doc: str, e: Expr) -> None:
        lines, (text,) = self._prepared([e])
        self._define(name, doc, [e], lines + statement("return ", text))

    def _table(self, name: str, doc: str, entries: Mapping[Symbol, Expr], first: str = "") -> None:
        lines, texts = self._prepared(list(entries.values()))
        items = [f'"{self.print(s)}": {text}' for s, text in zip(entries, texts, strict=True)]
        self._define(
            name, doc, list(entries.values()), lines + listing("return {", items, "}"), first
        )

    def interval(self, domain: Domain) -> str:
        return self.print.interval(
            Domain(
                *map(self._stable, (domain.lo, domain.hi)),
                domain.lo_closed,
                domain.hi_closed,
                domain.integer,
            )
        )

    def _range(self, name: str, doc: str, domain: Domain) -> None:
        self._define(name, doc, [domain.lo, domain.hi], statement("return ", self.interval(domain)))

    def _density(self) -> None:
        record, family, signs = self.record, self.record.family, self.statistics.signs
        self._range("support", "Where the density is defined.", family.support)
        self._value("log_density", "ln p(x).", self._at_closed_ends(record.log_density))
        slopes = {u: expand_logs(derivative(record.log_density, u), signs) for u in record.unknowns}
        self._table("gradient", "The derivative of ln p(x) by each unknown.", slopes)

    def _at_closed_ends(self, log_p: Expr) -> Expr:
        """Make 0·ln 0 zero, wherever a closed end lets the argument of a logarithm be 0."""
        family = self.record.family
        ranges = {**domains(family), self.x: family.support}
        ends = [
            {s: end}
            for s, d in ranges.items()
            for end, closed in ((d.lo, d.lo_closed), (d.hi, d.hi_closed))
            if closed
        ]

        def guarded(term: Expr) -> Expr:
            for factor in sp.Mul.make_args(term):
                if isinstance(factor, sp.log) and not (rest := term / factor).is_number:
                    u = factor.args[0]
                    if any(u.subs(end) == 0 for end in ends):
                        return (
                            call("xlog1py", rest, u - 1)
                            if u.as_coeff_Add()[0] == 1
                            else call("xlogy", rest, u)
                        )
            return term

        return sp.Add(*map(guarded, sp.Add.make_args(log_p)))

    def _slope(self, e: Expr, by: Symbol) -> Expr:
        raw = self.statistics.derivative(e, by)
        flat = expanded(raw)
        # Bessel functions are scaled term by term, so their ratios must not be left in nested sums.
        return (
            flat
            if raw.has(sp.besseli, sp.besselk, sp.erf, sp.erfc)
            else min(raw, gathered(flat), key=length)
        )

    def _estimate(self) -> None:
        record, iterated = self.record, list(self.record.equations)
        equations = list(record.equations.values())
        slopes = [[self._slope(e, u) for u in iterated[: i + 1]] for i, e in enumerate(equations)]
        scores = [] if self.median else [self._slope(record.objective, u) for u in self.regular]
        information = [
            [-self._slope(s, u) for u in self.regular[: i + 1]] for i, s in enumerate(scores)
        ]
        ends = [end for domain in record.limits.values() for end in (domain.lo, domain.hi)]
        matrices = [entry for matrix in (slopes, information) for row in matrix for entry in row]
        needed = self.statistics.within(
            record.objective, *record.solutions.values(), *equations, *ends, *matrices
        )
        if fixed := [each for each in needed if not self.statistics.tied(each.term)]:
            self._fixed(fixed)
        if varying := [each for each in needed if self.statistics.tied(each.term)]:
            self._terms(varying)
        if record.solutions:
            self._solution()
        self._value("mean_loglik", "The log-likelihood over N.", record.objective)
        if equations:
            doc = (
                "The profile's gradient, which is 0 at the estimate, and its Hessian's lower half."
            )
            self._triangle("equations", doc, equations, slopes)
        if not self.median and (record.solutions or self.regular != iterated):
            self._triangle(
                "information",
                "Minus the Hessian of the log-likelihood over N: its lower half.",
                [],
                information,
            )

    def _triangle(self, name: str, doc: str, vector: list[Expr], rows: list[list[Expr]]) -> None:
        entries = [*vector, *(entry for row in rows for entry in row)]
        lines, texts = self._prepared(entries)
        rest = iter(texts[len(vector) :])
        matrix = [f"[{', '.join(next(rest) for _ in row)}]" for row in rows]
        if vector:
            lines += listing("gradient = [", texts[: len(vector)], "]")
        lines += listing("return gradient, [" if vector else "return [", matrix, "]")
        self._define(name, doc, entries, lines)

    def _fixed(self, statistics: list[Statistic]) -> None:
        x, lines = self.print(self.x), []
        spreads = {each.term: each.symbol for each in statistics if each.kind == "var"}
        for each in statistics:
            name, term = self.print(each.symbol), self._stable(each.term)
            if each.kind in ("min", "max"):
                lines.append(f"    {name} = sample.{each.kind}")
            elif each.kind == "mean" and each.term in spreads:
                names = f"{name}, {self.print(spreads[each.term])} = "
                lines += statement(
                    names, f"sample.mean_and_variance(lambda {x}: {self.print(term)})"
                )
            elif each.kind != "var":
                text = self._summand(term) if each.kind == "mean" else self.print(term)
                lines += statement(f"{name} = ", f"sample.{each.kind}(lambda {x}: {text})")
        items = [f'"{name}": {name}' for name in (self.print(each.symbol) for each in statistics)]
        constants = [s for s in self.record.known if any(each.term.has(s) for each in statistics)]
        doc = "What the likelihood needs of the sample, whatever the unknowns are."
        self._define(
            "statistics", doc, constants, lines + listing("return {", items, "}"), "sample"
        )

    def _summand(self, term: Expr) -> str:
        """A term; a logarithm that nothing else needs is left to the sum, which takes fewer."""
        name = term.func.__name__
        if name in ("log", "log1p"):
            self.print.used.add("Log")
            return f"Log({self.print(term.args[0] + int(name == 'log1p'))})"
        return self.print(term)

    def _terms(self, statistics: list[Statistic]) -> None:
        terms = [self._stable(each.term) for each in statistics]
        logs = {f.args[0] for term in terms for f in term.atoms(sp.log)}
        # With ln x at hand, exp(k·ln x) is cheaper than a power.
        powers = {
            p for t in terms for p in t.atoms(sp.Pow) if p.base in logs and not p.exp.is_number
        }
        terms = [
            t.xreplace({p: call("exp", p.exp * sp.log(p.base)) for p in powers}) for t in terms
        ]
        terms = [
            t.replace(lambda e: e.func.__name__ == "log1p", lambda e: sp.log(1 + e.args[0]))
            if t.func.__name__ == "log1p"
            else t
            for t in terms
        ]
        common, results = _parts_shared(terms, self.x)
        products = multiplied_up(
            {each.symbol: e for each, e in zip(statistics, results, strict=True)}
        )
        local = {s: sp.Dummy(f"t{s.name[1:]}") for s, _ in products}
        reused = set().union(*(e.free_symbols for _, e in products))
        lines = self._assign(
            common + [(local[s], e.xreplace(local)) for s, e in products if s in reused]
        )
        items = [
            f'"{self.print(s)}": {self._summand((s if s in reused else e).xreplace(local))}'
            for s, e in sorted(
                products, key=lambda pair: list(self.statistics.by_symbol).index(pair[0])
            )
        ]
        doc = "The terms that hold an unknown. Their means, under these names, change as it does."
        self._define(
            "terms",
            doc,
            [each.term for each in statistics],
            lines + listing("return {", items, "}"),
            self.print(self.x),
        )

    def _solution(self) -> None:
        solutions = self.record.solutions
        pending, assignments = dict(solutions), []
        while pending:
            unknown = next(u for u, e in pending.items() if not e.has(*pending))
            assignments.append((unknown, self._stable(pending.pop(unknown))))
        items = [f'"{name}": {name}' for name in (self.print(u) for u, _ in assignments)]
        uses = [s for e in solutions.values() for s in e.free_symbols if s not in solutions]
        body = self._assign(assignments) + listing("return {", items, "}")
        self._define("solution", "The unknowns that have a formula.", uses, body)

    def _conditions(self) -> None:
        record, family, signs = self.record, self.record.family, self.statistics.signs
        support, every = family.support, domains(family)
        if support.free_symbols & set(record.unknowns):
            self._range(
                "reach",
                "Where data may lie, for some value of the unknowns.",
                hull(support, family, record.known),
            )
        limits = {
            u: hull(every[u], family, record.known)
            for u in record.equations
            if every[u].free_symbols & set(record.known)
        }
        if limits := limits | dict(record.limits):
            items = [f'"{self.print(u)}": {self.interval(domain)}' for u, domain in limits.items()]
            ends = [end for domain in limits.values() for end in (domain.lo, domain.hi)]
            self._define(
                "limits",
                "The ranges that the data and the constants leave.",
                ends,
                listing("return {", items, "}"),
            )
        rules = [
            (sp.Le if closed else sp.Lt)(*pair, evaluate=False)
            for s, d in every.items()
            for pair, closed in (((d.lo, s), d.lo_closed), ((s, d.hi), d.hi_closed))
            if pair[pair[0] == s].free_symbols
        ]
        width = support.hi - support.lo
        if not width.has(oo) and not (width.is_positive or width.is_number):
            rules.append(
                (sp.Le if support.integer else sp.Lt)(support.lo, support.hi, evaluate=False)
            )
        if rules:
            items = [f'"{rule}": {self.print(rule)}' for rule in rules]
            self._define(
                "allowed",
                "The conditions between parameters.",
                rules,
                listing("return {", items, "}"),
            )
        on_kink = {}
        for kink in kinks(record.log_density):
            kink = sp.factor_terms(kink).as_independent(self.x, as_Add=False)[1]
            if kink.has(self.x) and len(tied := self.statistics.tied(kink)) == 1:
                (unknown,) = tied
                if (
                    unknown in record.equations
                    and (value := isolate(kink, sp.S.Zero, unknown, signs)) is not None
                ):
                    on_kink[unknown] = value
        if on_kink:
            self._table(
                "kinks",
                "The value of each unknown that puts x on a kink.",
                on_kink,
                self.print(self.x),
            )
        if places := breaks(family):
            lines, texts = self._prepared(places)
            self._define(
                "breaks",
                "Where the density has a kink.",
                places,
                lines + listing("return [", texts, "]"),
            )


def _parts_shared(terms: list[Expr], x: Symbol) -> tuple[Assignments, list[Expr]]:
    """Share the factors of the terms, but not their partial products: `multiplied_up` finds those."""
    powers = [[_integer_power(factor) for factor in sp.Mul.make_args(term)] for term in terms]
    bases = [base for term in powers for base, _ in term]
    common, results = shared(bases, lambda e: bool(e.has(x)))
    named = iter(results)
    return common, [sp.Mul(*(next(named) ** n for _, n in term)) for term in powers]


def _integer_power(factor: Expr) -> tuple[Expr, Expr]:
    return factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, sp.S.One)
