"""Domains: the intervals, integer ranges and arrays that serve as supports and as ranges."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from ..algebra.arrays.nodes import DEFINITE, Array, Facts, has_arrays
from ..runtime.errors import ModelError
from . import inequalities
from .arrays.vocabulary import checked_size
from .bounds import MAX_LENGTH
from .formula import adopt, plain, substitute
from .inequalities import Inequality, X
from .vocabulary import INFINITIES, shown, suggestion


@dataclass(frozen=True)
class Domain:
    """The reals, or the integers, between two ends that may mention parameters.

    With a `shape` it holds arrays of such entries, which may have a `total` or be `definite`.
    Where the parameters decide which end an inequality gives, the domain keeps its `rules` for the
    `variable`, and an end is infinite for some parameters.

    >>> domain = parse_domain("[0, oo)", {})
    >>> domain.ends, domain.assumptions, str(domain)
    ('[)', {'real': True, 'nonnegative': True}, 'nonnegative')
    """

    lo: sp.Expr
    hi: sp.Expr
    lo_closed: bool = False
    hi_closed: bool = False
    integer: bool = False
    shape: tuple[sp.Expr, ...] = ()
    total: sp.Expr | None = None
    definite: bool = False
    rules: tuple[Inequality, ...] = ()
    variable: str = ""

    def __post_init__(self) -> None:
        for side in ("lo", "hi"):
            end = sp.S(getattr(self, side), strict=True)
            closed = getattr(self, f"{side}_closed") or self.integer
            object.__setattr__(self, side, end)
            object.__setattr__(self, f"{side}_closed", bool(closed) and not _is_infinite(end))

    def __str__(self) -> str:
        if self.rules:
            return " and ".join(rule.text(self.variable) for rule in self.rules)
        if self.shape:
            entry, (rows, *columns) = str(self.entry), self.shape
            if self.total is not None:
                return f"{f'counts({self.total})' if self.integer else 'simplex'}^{rows}"
            if self.definite:
                return f"spd^{rows}"
            size = f"({rows}, {columns[0]})" if columns else rows
            return f"({entry})^{size}" if ".." in entry else f"{entry}^{size}"
        if word := next((word for word, domain in WORDS.items() if domain == self), None):
            return word
        if self.integer:
            return f"{self.lo}..{self.hi}"
        return f"{self.ends[0]}{self.lo}, {self.hi}{self.ends[1]}"

    @property
    def entry(self) -> Domain:
        """The domain of one entry."""
        return replace(self, shape=(), total=None, definite=False)

    @property
    def sizes(self) -> list[sp.Symbol]:
        """The names that an array's shape and total declare."""
        return [e for e in (*self.shape, self.total) if isinstance(e, sp.Symbol)]

    def symbol(self, name: str, data: bool = False) -> sp.Symbol:
        """A symbol that carries what is known of every member."""
        if not self.shape:
            return sp.Symbol(name, **self.assumptions)
        shape = self.shape[0], (*self.shape, sp.S.One)[1]
        return Array(
            name, Facts(shape, self.lo, self.hi, self.total, DEFINITE * self.definite, data)
        )

    @property
    def ends(self) -> str:
        """The brackets: "()", "[)", "(]" or "[]"."""
        return ("[" if self.lo_closed else "(") + ("]" if self.hi_closed else ")")

    @property
    def edges(self) -> list[sp.Expr]:
        """Formulas for the places where a finite end may lie."""
        ends = [rule.root for rule in self.rules] or [self.lo, self.hi]
        return [end for end in ends if not _is_infinite(end)]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters that the ends mention."""
        return set(self.lo.free_symbols | self.hi.free_symbols)

    @property
    def assumptions(self) -> dict[str, bool]:
        """What SymPy may assume of every member, as keywords for `Symbol`."""
        facts = ["real", "integer"] if self.integer else ["real"]
        if self.lo.is_nonnegative:
            facts.append(
                "nonnegative" if self.lo_closed and not self.lo.is_positive else "positive"
            )
        if self.hi.is_nonpositive:
            facts.append(
                "nonpositive" if self.hi_closed and not self.hi.is_negative else "negative"
            )
        return dict.fromkeys(facts, True)

    def subs(self, mapping: Mapping[sp.Symbol, sp.Expr]) -> Domain:
        """Substitute into both ends, all symbols at once."""
        moved = self._map_ends(lambda end: substitute(end, mapping) if end.free_symbols else end)
        shape = tuple(mapping.get(size, size) for size in self.shape)
        return replace(moved, shape=shape, total=mapping.get(self.total, self.total))

    def contains(self, value: sp.Expr) -> bool | None:
        """Say whether a value is a member, or None where the assumptions do not settle it."""
        answers = [value.is_integer] if self.integer else []
        for end, sign, closed in ((self.lo, 1, self.lo_closed), (self.hi, -1, self.hi_closed)):
            if not _is_infinite(end):
                gap = sign * (value - end)
                answers.append(gap.is_nonnegative if closed else gap.is_positive)
        return False if False in answers else None if None in answers else True

    def gaps(self, value: sp.Expr) -> list[sp.Expr]:
        """Expressions that are positive if the value is an inner point, or an integer member."""
        if self.rules:
            return [rule.at(value) for rule in self.rules]
        ends = ((self.lo, value - self.lo), (self.hi, self.hi - value))
        return [gap + int(self.integer) for end, gap in ends if not _is_infinite(end)]

    def _map_ends(self, function: Callable[[sp.Expr], sp.Expr]) -> Domain:
        if self.rules:
            moved = [replace(rule, gap=function(rule.gap)) for rule in self.rules]
            return _from_rules(moved, self.variable)
        lo, hi = (end if _is_infinite(end) else function(end) for end in (self.lo, self.hi))
        return replace(self, lo=lo, hi=hi)


def _from_rules(rules: Sequence[Inequality], variable: str) -> Domain:
    rules = inequalities.binding(rules)
    (lo, lo_closed), (hi, hi_closed) = (inequalities.end(rules, side) for side in (1, -1))
    domain = Domain(lo, hi, lo_closed, hi_closed)
    return replace(domain, rules=rules, variable=variable) if inequalities.turns(rules) else domain


def _is_infinite(end: sp.Expr) -> bool:
    return end in (sp.oo, -sp.oo)


WORDS = {
    "real": Domain(-sp.oo, sp.oo),
    "positive": Domain(0, sp.oo),
    "nonnegative": Domain(0, sp.oo, lo_closed=True),
    "negative": Domain(-sp.oo, 0),
    "nonpositive": Domain(-sp.oo, 0, hi_closed=True),
    "unit": Domain(0, 1),
    "integer": Domain(-sp.oo, sp.oo, integer=True),
}
_ARRAY = re.compile(
    r"(?P<entry>.+?)(?:\^|\*\*)\s*"
    r"(?:(?P<l>\w+)|[({]\s*(?P<rows>\w+)(?:(?:\s*[,*]\s*|\s+x\s+)(?P<more>\w+))?\s*[)}])"
)


def parse_domain(text: object, symbols: Mapping[str, sp.Symbol], variable: str = "") -> Domain:
    """Read a word, an interval or an integer range; a SymPy set or a Domain serves too.

    So do inequalities, for the support of a `variable`.

    >>> print(parse_domain("(-π, π]", {}), parse_domain("0..n", {"n": sp.Symbol("n")}))
    (-pi, pi] 0..n
    >>> print(parse_domain("SPD^l", {}), parse_domain("R^(l×k)", {}), parse_domain("(0..1)^3", {}))
    spd^l real^(l, k) (0..1)^3
    >>> print(parse_domain("0 <= 2*t < 1", {}, "t"))
    [0, 1/2)
    """
    if variable and inequalities.is_inequality(text):
        domain = _from_rules(inequalities.read(text, symbols, variable), variable)
    elif isinstance(text, str):
        domain = _from_text(text, symbols)
    else:
        given = text if isinstance(text, Domain) else _from_set(text)
        given = replace(given, variable=variable) if given.rules and variable else given
        domain = given._map_ends(
            lambda end: adopt(end, {**symbols, X.name: X} if given.rules else symbols)
        )
    if has_arrays(sp.Tuple(domain.lo, domain.hi)) or (domain.shape and domain.free_symbols):
        raise ModelError(
            f"The ends of {shown(domain)} are not supported: those of an array's entries are "
            "numbers, and no end mentions an array. Use fixed ends."
        )
    if domain.rules and not variable:
        raise ModelError(
            f"Which end {shown(domain)} has depends on its parameters, and only the support of "
            "the data may. Put numbers in their place, or fix their signs."
        )
    width = domain.hi - domain.lo
    empty = width.is_negative if domain.integer else width.is_nonpositive
    if empty or domain.lo == sp.oo or domain.hi == -sp.oo:
        raise ModelError(
            f"The domain {shown(domain)} is empty or a single point: its lower end must lie "
            "below its upper end. Correct the ends."
        )
    for end in (domain.lo, domain.hi):
        if domain.integer and not _is_infinite(end) and end.is_integer is False:
            raise ModelError(
                f"The ends of an integer range are integers, but {shown(domain)} has {shown(end)}. "
                "For real numbers, write an interval such as '[0, 1]'."
            )
    return domain


def _from_text(text: str, symbols: Mapping[str, sp.Symbol]) -> Domain:
    def end(part: str) -> sp.Expr:
        word = "".join(part.split())
        bare = word[1:] if word[:1] in "+-" else word
        if bare.casefold() in INFINITIES and bare not in symbols:
            return -sp.oo if word[0] == "-" else sp.oo
        return adopt(part.strip(), symbols)

    if len(text) > MAX_LENGTH:
        raise ModelError(
            f"A domain has at most {MAX_LENGTH} characters, not {len(text)}. Shorten it."
        )
    text = plain(text).strip()
    word = re.sub(r"[-_\s]", "", text).casefold()
    if domain := WORDS.get(word.removesuffix("s")):
        return domain
    if array := _array(text):
        return array
    if len(parts := re.split(r"\.{2,3}|…", text)) == 2:
        if all(part.count("(") == part.count(")") and "[" not in part for part in parts):
            return Domain(end(parts[0]), end(parts[1]), integer=True)
    elif text[:1] in ("(", "[") and text[-1] in (")", "]"):
        inner = text[1:-1]
        commas = [
            at
            for at, char in enumerate(inner)
            if char == "," and inner.count("(", 0, at) == inner.count(")", 0, at)
        ]
        if len(commas) == 1:
            lo, hi = end(inner[: commas[0]]), end(inner[commas[0] + 1 :])
            return Domain(lo, hi, text[0] == "[", text[-1] == "]")
    raise _not_a_domain(shown(text), suggestion(word, WORDS))


def sizes_in(given: object) -> list[sp.Symbol]:
    """The sizes that a domain declares, which other domains may then mention."""
    if (
        isinstance(given, str)
        and len(given) <= MAX_LENGTH
        and not inequalities.is_inequality(given)
    ):
        given = _array(plain(given).strip())
    return given.sizes if isinstance(given, Domain) else []


def _array(text: str) -> Domain | None:
    """real^l, [0, 1]^l, real^(l, k), spd^l, simplex^l or counts(n)^l."""
    match = _ARRAY.fullmatch(text)
    if match is None or not re.fullmatch(r"[^.…,]*|[(\[][^()]*[)\]]\s*", match["entry"]):
        return None  # 0..n^2 is a range of integers
    entry, word = match["entry"].strip(), match["entry"].strip().casefold()
    shape = tuple(checked_size(size_of(each)) for each in match.group("l", "rows", "more") if each)
    counts = re.fullmatch(r"counts\s*\(\s*(\w+)\s*\)", entry, re.IGNORECASE)
    if word == "spd" and len(set(shape)) == 1:
        return replace(WORDS["real"], shape=shape[:1] * 2, definite=True)
    if word == "simplex" and len(shape) == 1:
        return Domain(0, 1, True, True, shape=shape, total=sp.S.One)
    if counts and len(shape) == 1:
        return Domain(0, sp.oo, integer=True, shape=shape, total=size_of(counts[1]))
    if word in ("r", "ℝ"):
        entry = "real"
    found = _from_text(entry[1:-1] if re.fullmatch(r"\(.*\.\..*\)", entry) else entry, {})
    if found.shape:
        raise _not_a_domain(shown(text), "")
    return replace(found, shape=shape)


def size_of(given: object) -> sp.Expr:
    """A name, or a positive integer."""
    size = adopt(given, {str(given): sp.Symbol(str(given), positive=True, integer=True)})
    if not (size.is_integer and size.is_positive and size.is_Atom):
        raise ModelError(f"A size is a name or a positive integer, but one is {shown(given)}.")
    return size


def _from_set(given: object) -> Domain:
    if isinstance(given, sp.Interval):
        return Domain(given.start, given.end, not given.left_open, not given.right_open)
    if isinstance(given, sp.Range) and given.step == 1:
        return Domain(given.start, given.stop - 1, integer=True)
    for integers, lo in ((sp.S.Integers, -sp.oo), (sp.S.Naturals0, 0), (sp.S.Naturals, 1)):
        if given is integers:
            return Domain(lo, sp.oo, integer=True)
    raise _not_a_domain(f"The {type(given).__name__} {shown(given)}", "")


def _not_a_domain(thing: str, near: str) -> ModelError:
    return ModelError(
        f"{thing} is not a domain.{near} Write, as text, an interval such as '[0, theta]' or "
        f"'(0, oo)', an integer range such as '0..n', or one of: {', '.join(WORDS)}. "
        "For arrays: real^l, positive^l, real^(l, k), spd^l, simplex^l, counts(n)^l."
    )
