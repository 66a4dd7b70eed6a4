"""The matrix calculus and the normal form, against SymPy on explicit matrices of numbers."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import special

import symdens as sd
from symdens.algebra.arrays.calculus import gradient
from symdens.algebra.arrays.evaluate import evaluator
from symdens.algebra.arrays.nodes import MultiDigamma
from symdens.algebra.arrays.normal import normal
from symdens.algebra.arrays.veil import Veil
from symdens.algebra.signs import Signs
from symdens.model.formula import parse
from symdens.model.parameters import declare

DOMAINS = {"a": "positive^l", "b": "real^l", "S": "spd^l", "T": "spd^l", "M": "real^(l, l)"}
DOMAINS |= {"R": "real^(l, k)", "z": "real^k", "c": "positive"}
NAMES = {symbol.name: symbol for symbol in declare(DOMAINS, "x")}
NAMES |= {name: sp.Symbol(name, positive=True, integer=True) for name in "lk"}
inv, det, tr = np.linalg.inv, np.linalg.det, np.trace
# Each formula, and the same in NumPy.
CASES = {
    "transpose(b)*a": lambda a, b, **_: b @ a,
    "transpose(a)*S*a": lambda a, S, **_: a @ S @ a,
    "transpose(a)*M*a": lambda a, M, **_: a @ M @ a,
    "transpose(a - b)*inv(c*S)*(a - b)": lambda a, b, c, S, **_: (a - b) @ inv(c * S) @ (a - b),
    "log(det(S))": lambda S, **_: np.log(det(S)),
    "det(M)^2": lambda M, **_: det(M) ** 2,
    "trace(T*S) + trace(M*S)": lambda T, S, M, **_: tr(T @ S) + tr(M @ S),
    "trace(S^2*inv(T)*M)": lambda T, S, M, **_: tr(S @ S @ inv(T) @ M),
    "log(det(S + c*b*transpose(b)))": lambda S, b, c, **_: np.log(det(S + c * np.outer(b, b))),
    "log(1 + norm(b - R*z)^2)": lambda b, R, z, **_: np.log1p(np.sum((b - R @ z) ** 2)),
    "det(transpose(R)*inv(S)*R)": lambda R, S, **_: det(R.T @ inv(S) @ R),
    "total(a*log(a + c)*(S*b))": lambda a, b, c, S, **_: np.sum(a * np.log(a + c) * (S @ b)),
    "prod(a^b)/total(a)": lambda a, b, **_: np.prod(a**b) / a.sum(),
    "trace(inv(diag(a) + S))": lambda a, S, **_: tr(inv(np.diag(a) + S)),
    "dot(diag(M*S), exp(b - c))": lambda M, S, b, c, **_: np.diag(M @ S) @ np.exp(b - c),
    "log(multigamma(l, c + 2))": lambda c, a, **_: special.multigammaln(c + 2, len(a)),
}


def explicit(size, seed=0):
    rng, k = np.random.default_rng(seed), max(size - 1, 1)
    roots = rng.normal(size=(2, size, size))
    S, T = roots @ roots.mT + np.eye(size)
    values = {"a": rng.uniform(1, 2, size), "b": rng.normal(size=size), "z": rng.normal(size=k)}
    values |= {"M": rng.normal(size=(size, size)), "R": rng.normal(size=(size, k))}
    return values | {"S": S, "T": T, "c": 1.3, "l": size, "k": k}


def value(e, values):
    columns = {n: np.reshape(v, (len(v), -1)) if np.ndim(v) else v for n, v in values.items()}
    return evaluator(e)({NAMES[name]: each for name, each in columns.items()})


@pytest.mark.parametrize("text", CASES)
@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_gradient_gives_the_change_along_any_direction(text, size):
    e, at, direction = parse(text, NAMES), explicit(size), explicit(size, seed=1)
    assert value(e, at) == approx(CASES[text](**at)) == value(normal(e), at)
    for name in (name for name in DOMAINS if e.has(NAMES[name])):
        up, down = (at | {name: at[name] + h * direction[name]} for h in (1e-6, -1e-6))
        slope = (CASES[text](**up) - CASES[text](**down)) / 2e-6
        found = value(gradient(e, NAMES[name]), at)
        assert np.ravel(found) @ np.ravel(direction[name]) == approx(slope, rel=1e-6, abs=1e-7)
        assert name not in "ST" or found == approx(found.T)


def test_the_rule_of_the_lecture_notes():
    found = gradient(parse("transpose(b)*S*b", NAMES), NAMES["b"])
    assert found == 2 * NAMES["S"] * NAMES["b"]


def test_what_has_no_rule_is_an_error_and_not_zero():
    with pytest.raises(sd.ModelError, match="No rule"):
        gradient(MultiDigamma(NAMES["l"], NAMES["c"]), NAMES["c"])


def test_sympy_still_differentiates_a_log_determinant_to_zero():
    matrix = sp.MatrixSymbol("S", NAMES["l"], NAMES["l"])
    assert isinstance(sp.log(sp.Determinant(matrix)).diff(matrix), sp.ZeroMatrix)


def matrices(inner):
    pairs = st.tuples(inner, st.sampled_from(["+", "-", "*", "*c*"]), inner)
    calls = st.sampled_from(["transpose({})", "inv({} + 50*eye(l))", "diag(diag({}))"])
    return pairs.map(lambda p: f"({''.join(p)})") | st.builds(str.format, calls, inner)


LEAVES = ["S", "inv(S)", "M", "(a - b)*transpose(b)", "diag(a)", "R*transpose(R)", "inv(c*T)"]
FORMS = ["trace({})", "det({})", "transpose(a - b)*{}*(c*a - b)", "total({}*b)"]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from(LEAVES), matrices, max_leaves=5), st.sampled_from(FORMS))
def test_the_normal_form_keeps_every_value_and_signs_are_sound(matrix, form):
    at, veil, square = explicit(3), Veil(Signs({})), parse(matrix, NAMES)
    e = parse(form.format(matrix), NAMES) if square != 0 else square
    assert value(normal(e), at) == approx(value(e, at), rel=1e-8, abs=1e-9)
    if sign := veil.sign(normal(e)):
        assert sign * value(e, at) > -1e-9
    if veil.definite(square):
        found = value(square, at)
        assert found == approx(found.T) and np.linalg.eigvalsh(found)[0] > -1e-9


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("b*S*b", r"transpose\(x\)\*A\*x"),
        ("S + c", r"c\*eye\(l\)"),
        ("b + z", "a vector of l and 'z', a vector of k"),
        ("det(R)", "square matrix"),
        ("exp(S)", "entry by entry"),
        ("S^(1/2)", "powers"),
        ("b > 0", "Compare numbers"),
        ("b'*b", r"transpose\(x\)"),
        ("eye(c)", "A size is"),
    ],
)
def test_a_formula_whose_shapes_do_not_fit_is_refused(text, advice):
    with pytest.raises(sd.ModelError, match=advice):
        parse(text, NAMES)
