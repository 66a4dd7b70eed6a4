"""Domains: the intervals and integer ranges that serve as supports and as parameters' ranges."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import sympy as sp

from ..runtime.errors import ModelError
from .bounds import MAX_LENGTH
from .formula import adopt, plain, substitute
from .vocabulary import INFINITIES, shown, suggestion


@dataclass(frozen=True)
class Domain:
    """The reals, or the integers, between two ends that may mention parameters.

    >>> domain = parse_domain("[0, oo)", {})
    >>> domain.ends, domain.assumptions, str(domain)
    ('[)', {'real': True, 'nonnegative': True}, 'nonnegative')
    """

    lo: sp.Expr
    hi: sp.Expr
    lo_closed: bool = False
    hi_closed: bool = False
    integer: bool = False

    def __post_init__(self) -> None:
        for side in ("lo", "hi"):
            end = sp.S(getattr(self, side), strict=True)
            closed = getattr(self, f"{side}_closed") or self.integer
            object.__setattr__(self, side, end)
            object.__setattr__(self, f"{side}_closed", bool(closed) and not _is_infinite(end))

    def __str__(self) -> str:
        if word := next((word for word, domain in WORDS.items() if domain == self), None):
            return word
        if self.integer:
            return f"{self.lo}..{self.hi}"
        return f"{self.ends[0]}{self.lo}, {self.hi}{self.ends[1]}"

    @property
    def ends(self) -> str:
        """The brackets: "()", "[)", "(]" or "[]"."""
        return ("[" if self.lo_closed else "(") + ("]" if self.hi_closed else ")")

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
        return self._map_ends(lambda end: substitute(end, mapping) if end.free_symbols else end)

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
        ends = ((self.lo, value - self.lo), (self.hi, self.hi - value))
        return [gap + int(self.integer) for end, gap in ends if not _is_infinite(end)]

    def _map_ends(self, function: Callable[[sp.Expr], sp.Expr]) -> Domain:
        lo, hi = (end if _is_infinite(end) else function(end) for end in (self.lo, self.hi))
        return replace(self, lo=lo, hi=hi)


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


def parse_domain(text: object, symbols: Mapping[str, sp.Symbol]) -> Domain:
    """Read a word, an interval or an integer range; a SymPy set or a Domain serves too.

    >>> print(parse_domain("(-π, π]", {}), parse_domain("0..n", {"n": sp.Symbol("n")}))
    (-pi, pi] 0..n
    """
    if isinstance(text, str):
        domain = _from_text(text, symbols)
    else:
        given = text if isinstance(text, Domain) else _from_set(text)
        domain = given._map_ends(lambda end: adopt(end, symbols))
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
    if re.match(rf"({'|'.join(WORDS)}|simplex|spd|r|ℝ)(\^|\*\*)", word):
        raise ModelError(
            f"The domain {shown(text)} holds arrays, which are not supported: the variable and "
            "each parameter is one number. Use a domain such as 'real' or 'positive'."
        )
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
        f"'(0, oo)', an integer range such as '0..n', or one of: {', '.join(WORDS)}."
    )
