"""One spelling for equal matrix expressions: a sum of products, with inverses cancelled.

A sum inside a product stays in its brackets, so x − μ is never multiplied out and cannot cancel.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy import Expr

from ..forms import expanded, factored, length
from .nodes import (
    ONE,
    Array,
    Det,
    Diagonal,
    DiagonalOf,
    Each,
    Entry,
    Eye,
    Inverse,
    Ones,
    Product,
    Total,
    Trace,
    Transpose,
    Word,
    factors,
    has_arrays,
    has_entries,
    is_array,
    is_column,
    is_row,
    is_square,
    shape_of,
)

Terms = Mapping[Word, Expr]  # product → its coefficient; a number has the empty product


@lru_cache(maxsize=4096)
def normal(e: Expr) -> Expr:
    """The normal form of a number or an array.

    >>> from .nodes import DEFINITE, Facts
    >>> c, l = sp.symbols("c l", positive=True)
    >>> S = Array("S", Facts((l, l), definite=DEFINITE))
    >>> normal(Trace(Transpose(S) * Inverse(c * S)) * Det(c * S))
    c**l*l*det(S)/c
    """
    if not has_arrays(e):
        return e
    if is_array(e):
        return assembled(terms(e))
    if isinstance(e, Trace):
        return sp.Add(*(c * _trace(word) for word, c in terms(e.args[0]).items()))
    if isinstance(e, Entry):
        return sp.Add(*(c * Entry(sp.Mul(*word)) for word, c in terms(e.args[0]).items()))
    if isinstance(e, Det):
        return _determinant(e.args[0])
    if isinstance(e, Total):
        return sp.Add(*(c * _total(f, e.args[1]) for c, f in _by_entries(e.args[0])))
    if isinstance(e, Product):
        free, moving = _apart(normal(e.args[0]))
        return free ** e.args[1] * (ONE if moving == 1 else Product(moving, e.args[1]))
    return e.func(*map(normal, e.args))


def put(e: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Substitute, and return to the normal form."""
    return normal(e.xreplace(values))


def assembled(parts: Terms) -> Expr:
    return sp.Add(*(c * sp.Mul(*word) for word, c in parts.items()))


def neat(e: Expr) -> Expr:
    """For display and for code: with its common factors taken out, if that is shorter."""
    if not is_array(e):
        return min(sp.Add(*map(short, sp.Add.make_args(normal(e)))), normal(e), key=length)
    if len(parts := terms(e)) < 2:
        return assembled({word: short(c) for word, c in parts.items()})
    number, word = grouped(parts, clear=True)
    return min(number * sp.Mul(*word), assembled(parts), key=length)


@lru_cache(maxsize=4096)
def terms(e: Expr) -> Terms:
    """The products that add up to e."""
    if e.is_commutative:
        return _summed([((), normal(e))])
    if e.is_Add:
        return _summed(pair for arg in e.args for pair in terms(arg).items())
    if e.is_Mul or e.is_Pow:
        number, word = factors(e)
        return _scaled(_product(word), normal(number))
    if isinstance(e, Transpose):
        return {transposed(word): c for word, c in terms(e.args[0]).items()}
    if isinstance(e, Inverse):
        return _inverse(e.args[0])
    if isinstance(e, Each):
        vectors = [(_vector(f, e.args[1]), c) for c, f in _by_entries(e.args[0])]
        return _summed((factors(vector)[1], c) for vector, c in vectors)
    if isinstance(e, Diagonal):
        if not (parts := terms(e.args[0])):
            return {}
        number, word = grouped(parts)
        vector = sp.Mul(*word)
        return {(Eye(*vector.args) if isinstance(vector, Ones) else Diagonal(vector),): number}
    if isinstance(e, DiagonalOf):
        parts = terms(e.args[0])
        return _summed(p for w, c in parts.items() for p in _scaled(_diagonal(w), c).items())
    return {(e,): ONE}


def _summed(pairs: Iterable[tuple[Word, Expr]]) -> Terms:
    total: dict[Word, list[Expr]] = {}
    for word, coefficient in pairs:
        total.setdefault(word, []).append(coefficient)
    sums = {word: sp.Add(*many) for word, many in total.items()}
    sums = {word: short(c) if total[word][1:] else c for word, c in sums.items()}
    return {word: sums[word] for word in sorted(sums, key=_order) if sums[word] != 0}


def short(e: Expr) -> Expr:
    """A number in lowest terms if that is no longer, with N + ν − l and not −(l − N − ν)."""
    return min(_upright(factored(e)), e, key=length)


def _upright(product: Expr) -> Expr:
    parts = []
    for base, n in (factor.as_base_exp() for factor in sp.Mul.make_args(product)):
        moving = [term for term in base.args if base.is_Add and term.free_symbols]
        votes = [(1 if t.is_integer else 2) * (-1) ** t.could_extract_minus_sign() for t in moving]
        flip = n.is_Integer and sum(votes) < 0  # a size counts for less than a parameter
        parts += [(-1) ** n, (-base) ** n] if flip else [base**n]
    return sp.Mul(*parts)


def _scaled(parts: Terms, number: Expr) -> Terms:
    return {word: number * c for word, c in parts.items()} if number != 0 else {}


def _order(word: Word) -> tuple[Any, ...]:
    """Data before parameters, and those before hyperparameters: x − μ and μ − μ₀."""
    arrays = [each for factor in word for each in factor.atoms(Array)]
    indexed = any("_" in each.name or each.name[-1].isdigit() for each in arrays)
    return not any(each.facts.data for each in arrays), indexed, len(word), str(word)


def transposed(word: Word) -> Word:
    def flipped(f: Expr) -> Expr:
        if isinstance(f, Transpose):
            return f.args[0]
        if isinstance(f, Eye | Diagonal) or (isinstance(f, Array) and f.facts.definite):
            return f
        if isinstance(f, Inverse):
            return Inverse(normal(Transpose(f.args[0])))
        return normal(Transpose(f)) if f.is_Add and not is_column(f) else Transpose(f)

    return tuple(map(flipped, reversed(word)))


def grouped(parts: Terms, clear: bool = False) -> tuple[Expr, Word]:
    """A sum as one product. Vectors, and with `clear` matrices too, come over one denominator."""
    if len(parts) == 1:
        ((word, number),) = parts.items()
        return number, word
    first = next(iter(parts))
    if is_row(first[0]):
        number, word = grouped(_summed((transposed(w), c) for w, c in parts.items()))
        return number, transposed(word)
    if is_column(first[-1]) and len(first) > 1 and all(w[0] == first[0] for w in parts):
        number, word = grouped(_summed((w[1:], c) for w, c in parts.items()))
        return number, (first[0], *word)
    if clear or is_column(first[-1]):
        marks = [sp.Symbol(f"&{i}") for i in range(len(parts))]
        whole = factored(sp.Add(*(c * m for c, m in zip(parts.values(), marks, strict=True))))
        number = _upright(whole.as_independent(*marks, as_Add=False)[0])
        if _upright(factored(parts[first] / number)).as_coeff_Mul()[0] < 0 and (
            is_column(first[-1]) or number.as_coeff_Mul()[0] < 0
        ):
            number = -number
    else:
        shared = set.intersection(*(set(sp.Mul.make_args(c)) for c in parts.values()))
        number = sp.Mul(*(f for f in shared if f.is_positive))
    inner = {word: short(c / number) for word, c in parts.items()}
    return number, (assembled(inner),)


def _product(word: Word) -> Terms:
    sums = [terms(factor) for factor in word]
    if not all(sums):
        return {}
    if len(sums) == 1:
        return sums[0]
    pairs = [grouped(each) for each in sums]
    flat = tuple(factor for _, each in pairs for factor in each)
    return _scaled(_reduced(flat), sp.Mul(*(number for number, _ in pairs)))


def _reduced(word: Word) -> Terms:
    """Drop identities, cancel inverses, and take each 1×1 part out as a number."""
    word = tuple(f for f in word if not isinstance(f, Eye)) or word[:1]
    for i, factor in enumerate(word):
        if isinstance(factor, Inverse):
            inner, eye = factors(factor.args[0])[1], Eye(shape_of(factor)[0])
            for start, end in ((i, i + len(inner) + 1), (max(i - len(inner), 0), i + 1)):
                if word[start:end] in ((factor, *inner), (*inner, factor)):
                    return _reduced((*word[:start], eye, *word[end:]))
    for i, factor in enumerate(word):
        ends = [j + 1 for j in range(i, len(word)) if is_column(word[j])]
        if is_row(factor) and ends:
            return _scaled(_reduced(word[:i] + word[ends[0] :]), _form(word[i : ends[0]]))
    if len(word) == 1 and (word[0].is_Add or isinstance(word[0], Transpose)):
        return terms(word[0])
    if len(word) == 2 and isinstance(word[0], Diagonal) and is_column(word[1]):
        return terms(Each(Entry(word[0].args[0]) * Entry(word[1]), shape_of(word[1])[0]))
    return {word: ONE}


def _spread(word: Word, i: int) -> Expr:
    """The trace of a product, term by term of the sum that is its factor i."""
    return normal(sp.Add(*(Trace(sp.Mul(*word[:i], t, *word[i + 1 :])) for t in word[i].args)))


def _form(word: Word) -> Expr:
    """A row times a column, with any matrices between."""
    left, middle, right = word[0].args[0], word[1:-1], word[-1]
    for i, factor in enumerate(middle, 1):
        if factor.is_Add:
            return _spread(word, i)
    weights = [f.args[0] for f in middle if isinstance(f, Diagonal)]
    entrywise = weights or any(isinstance(side, Each | Ones) for side in (left, right))
    if entrywise and len(weights) == len(middle):
        return normal(Total(sp.Mul(*map(Entry, (left, *weights, right))), shape_of(right)[0]))
    return Trace(sp.Mul(*min(word, transposed(word), key=str)))


def _trace(word: Word) -> Expr:
    if not word:
        return ONE
    turns = [word[i:] + word[:i] for i in range(len(word))]
    for turn in turns:
        if is_row(turn[0]) or (len(word) > 1 and _reduced(turn) != {turn: 1}):
            return normal(Trace(sp.Mul(*turn)))
    for i, factor in enumerate(word):
        if factor.is_Add:
            return _spread(word, i)
    size = shape_of(word[0])[0]
    if isinstance(word[0], Eye):
        return size
    for first, *rest in turns:
        if isinstance(first, Diagonal) and len(rest) < 2:
            others = Entry(DiagonalOf(rest[0])) if rest else ONE
            return normal(Total(Entry(first.args[0]) * others, shape_of(first)[0]))
    return Trace(sp.Mul(*min([*turns, *map(transposed, turns)], key=str)))


def _inverse(matrix: Expr) -> Terms:
    if not (parts := terms(matrix)):
        return {(): sp.nan}
    number, word = grouped(parts)
    (first, *rest), size = word, shape_of(matrix)[0]
    if rest and all(map(is_square, word)):
        found = terms(sp.Mul(*map(Inverse, reversed(word))))
    elif rest or not isinstance(first, Eye | Inverse | Diagonal):
        found = {(Inverse(sp.Mul(*word)),): ONE}
    elif isinstance(first, Diagonal):
        found = terms(Diagonal(Each(1 / Entry(first.args[0]), size)))
    else:
        found = terms(first if isinstance(first, Eye) else first.args[0])
    return _scaled(found, 1 / number)


def _determinant(matrix: Expr) -> Expr:
    if not (parts := terms(matrix)):
        return sp.S.Zero
    (number, word), size = grouped(parts), shape_of(matrix)[0]

    def of(f: Expr) -> Expr:
        if isinstance(f, Inverse | Transpose):
            return _determinant(f.args[0]) ** (-1 if isinstance(f, Inverse) else 1)
        if isinstance(f, Diagonal):
            return normal(Product(Entry(f.args[0]), size))
        return ONE if isinstance(f, Eye) else Det(f)

    whole = sp.Mul(*map(of, word)) if all(map(is_square, word)) else Det(sp.Mul(*word))
    return number**size * whole


def _diagonal(word: Word) -> Terms:
    size = shape_of(word[0])[0]
    if len(word) == 1 and isinstance(word[0], Eye | Diagonal):
        return terms(Ones(size) if isinstance(word[0], Eye) else word[0].args[0])
    for i, factor in enumerate(word):
        if is_row(factor):
            left, right = sp.Mul(*word[:i]), sp.Mul(*transposed(word[i:]))
            return terms(Each(Entry(left) * Entry(right), size))
    for first, *rest in (word, transposed(word)):
        if isinstance(first, Diagonal):
            return terms(Each(Entry(first.args[0]) * Entry(DiagonalOf(sp.Mul(*rest))), size))
    return {(DiagonalOf(sp.Mul(*min(word, transposed(word), key=str))),): ONE}


def _apart(term: Expr) -> tuple[Expr, Expr]:
    """The factors that are the same for every entry, and the others."""
    parts = []
    for factor in sp.Mul.make_args(term):
        number, rest = factor.primitive() if factor.is_Add else (ONE, factor)
        sign = -1 if factor.is_Add and _leads_with_minus(rest) else 1
        parts += [sign * number, sign * rest]
    free = sp.Mul(*(part for part in parts if not has_entries(part)))
    return free, sp.Mul(*filter(has_entries, parts))


def _leads_with_minus(total: Expr) -> bool:
    lead = min(total.args, key=lambda term: (term.is_number, _order((term.as_coeff_Mul()[1],))))
    return bool(lead.could_extract_minus_sign())


def _by_entries(f: Expr) -> list[tuple[Expr, Expr]]:
    """f as a sum of number × function of the entries."""
    pairs = []
    for free, moving in map(_apart, sp.Add.make_args(normal(f))):
        inner = _by_entries(moving) if moving.is_Add else [(ONE, moving)]
        pairs += [(free * c, g) for c, g in inner]
    return pairs


def _vector(f: Expr, size: Expr) -> Expr:
    return Ones(size) if f == 1 else f.args[0] if isinstance(f, Entry) else Each(f, size)


def _total(f: Expr, size: Expr) -> Expr:
    if isinstance(f, Entry) and isinstance(f.args[0], Array) and f.args[0].facts.total is not None:
        return f.args[0].facts.total
    return size if f == 1 else Total(f, size)


def collected(e: Expr, *symbols: Expr) -> dict[Expr, Expr]:
    """A number as Σ coefficient × part, where only the parts hold these symbols."""
    found: dict[Expr, Expr] = {}
    for term in sp.Add.make_args(e):
        free, moving = term.as_independent(*symbols, as_Add=False)
        for part, c in (collected(moving, *symbols) if moving.is_Add else {moving: ONE}).items():
            found[part] = found.get(part, 0) + free * c
    found = {part: c if part == 1 else short(c) for part, c in found.items()}
    return {part: c for part, c in found.items() if c != 0}


def gathered(e: Expr) -> Expr:
    """A number with one coefficient for each trace, total or logarithm."""
    weights: dict[Expr, Expr] = {}
    for term in sp.Add.make_args(expanded(normal(e))):
        part = sp.Mul(*(f for f in sp.Mul.make_args(term) if f.atoms(sp.Function)))
        weights[part] = weights.get(part, 0) + term / part
    return sp.Add(*(part * short(c) for part, c in weights.items()))
