from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st

from symdens.model.formula import adopt, parse
from symdens.model.vocabulary import FUNCTIONS, NODES, SPELLINGS
from symdens.runtime.errors import ModelError

x, mu = sp.symbols("x μ", real=True)
a, lam, beta = sp.symbols("a lambda beta", positive=True)
SYMBOLS = {symbol.name: symbol for symbol in (x, mu, a, lam, beta)}
AT_ZERO = sp.Piecewise((1, sp.Eq(x, 0)), (0, True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lambda*exp(-lambda*x)", lam * sp.exp(-lam * x)),
        ("-x^2 + 2**3^2", 512 - x**2),
        ("0.1 + 1e-15", sp.Rational(10**14 + 1, 10**15)),
        ("beta*beta(a, beta)", beta * sp.beta(a, beta)),
        ("x²·a⁻¹ − 2×\N{MICRO SIGN}", x**2 / a - 2 * mu),
        ("e^x\n * π", sp.exp(x) * sp.pi),
        ("ln(a) + log(a, 2)", sp.log(a) + sp.log(a) / sp.log(2)),
        ("Γ(a)*sech(x)", sp.gamma(a) / sp.cosh(x)),
        ("Phi(x)", (1 + sp.erf(x / sp.sqrt(2))) / 2),
        ("tan(x + pi/2)", -sp.cos(x) / sp.sin(x)),
        ("x == 0", AT_ZERO),
        ("0^x", AT_ZERO),
        ("KroneckerDelta(x, 0)", AT_ZERO),
        ("1 if Eq(x, 0) else 0", AT_ZERO),
        ("Piecewise((a, 0 < x < 1))", sp.Piecewise((a, (x > 0) & (x < 1)), (0, True))),
        ("a*(x < 0 | x > 1)", a * sp.Piecewise((1, (x < 0) | (x > 1)), (0, True))),
        pytest.param("+".join("x" * 500), 500 * x, id="long sum"),
    ],
)
def test_text_means_what_a_reader_expects(text, expected):
    assert parse(text, SYMBOLS) == expected
    assert parse(str(expected), SYMBOLS) == expected


def test_a_declared_name_beats_a_constant():
    energy = sp.Symbol("E")
    assert parse("E*e", {"E": energy}) == energy * sp.E


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("2x", r"Write \*"),
        ("a(1 - x)", r"write a\*"),
        ("beta(1 - x)", r"write \*"),
        ("lamda*x", "Did you mean 'lambda'"),
        ("Exp(x)", "Did you mean 'exp'"),
        ("x!", r"factorial\(x\)"),
        ("|x|", r"abs\(x\)"),
        ("0,5*x", "decimals with a point"),
        ("exp(x", "opens 1"),
        ("", "empty"),
        ("x + oo", "end of a domain"),
        ("len(str(1))", "not a known function"),
        ("x.real", "no meaning"),
        ("uppergamma(0, x)", "expint is not supported"),
        *((text, "real and finite") for text in ("1/0", "sqrt(-1)", "asin(2)", "(-8)^(1/3)")),
        ("9**9**9", "at most 1000"),
        ("factorial(10^9)", "up to 400"),
        ("binomial(1e9, pi)", "up to 400"),
        ("(x < 1) < (a < 2)", "other conditions"),
        ("zeta(400, 400)", "up to 30"),
        *((text, "digits") for text in ("exp(exp(exp(99)))", "1e999999999", "exp(1e9*log(9))")),
        ("(9^(1e9*a))^(1/a)", "digits"),
        pytest.param("(" * 300 + "x" + ")" * 300, "nested", id="brackets"),
        pytest.param("^".join("x" * 900), "nested", id="tower"),
        pytest.param("x+" * 2000 + "x", "characters", id="long"),
    ],
)
def test_a_refusal_says_what_to_do(text, advice):
    with pytest.raises(ModelError, match=advice):
        parse(text, SYMBOLS)


@pytest.mark.parametrize(
    "text",
    [
        "24^0.999999997",
        "(24*a)^0.999999997",
        "6^0.999999997 * 4^0.999999997",
        "(24^(0.999999997*a))^(1/a)",
    ],
)
def test_long_decimal_exponents_need_no_huge_integers(text):
    assert float(parse(text, SYMBOLS).subs(a, 1)) == pytest.approx(24**0.999999997, rel=1e-14)


def test_extra_functions_take_one_argument_from_min_and_max():
    mean, smallest = sp.Function("mean"), sp.Function("smallest")
    extra = {"mean": lambda term: mean(term), "min": smallest}
    assert parse("min(x)/mean(min(x, a))", SYMBOLS, extra) == smallest(x) / mean(sp.Min(x, a))
    with pytest.raises(ModelError, match="mean cannot take"):
        parse("mean(x, a)", SYMBOLS, extra)


@pytest.mark.parametrize("value", [0.1, np.float32(0.1), Fraction(1, 10), sp.Float("0.1", 30)])
def test_numbers_are_adopted_as_they_are_written(value):
    assert adopt(value, {}) == sp.Rational(1, 10)


def test_adoption_rebinds_symbols_and_rewrites_functions():
    other = sp.Symbol("x")
    assert adopt(0.5 * sp.sech(other), SYMBOLS) == 1 / (2 * sp.cosh(x))
    assert adopt(sp.Piecewise((1, sp.Eq(other, 0))), SYMBOLS) == AT_ZERO


@pytest.mark.parametrize(
    "value",
    [None, True, float("nan"), sp.oo, sp.I * x, sp.Symbol("y"), sp.Ei(x), sp.Function("exp")(x)],
)
def test_adoption_refuses_what_parsing_would(value):
    with pytest.raises(ModelError):
        adopt(value, SYMBOLS)


def _compound(inner):
    name = st.sampled_from(sorted([*FUNCTIONS, *SPELLINGS]))
    operator = st.sampled_from(["+", "-", "*", "/", "^", "<", "==", " and ", ","])
    calls = st.builds("{}({})".format, name, st.lists(inner, min_size=1, max_size=2).map(",".join))
    return calls | st.builds("({}{}{})".format, inner, operator, inner)


ATOMS = st.sampled_from(["x", "a", "0", "1", "-1", "2", "0.5", "24", "1e9", "0.999999997", "pi"])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text() | st.text("xa019e.+-*/^(),<=&|~ ") | st.recursive(ATOMS, _compound, max_leaves=6))
@example("a^(x < 2) < exp(a)")
def test_any_text_gives_an_allowed_expression_or_a_model_error(text):
    try:
        expr = parse(text, SYMBOLS)
    except ModelError:
        return
    assert isinstance(expr, sp.Expr)
    for node in sp.preorder_traversal(expr):
        assert node.is_Symbol or node.is_Rational or type(node) in NODES
        assert not isinstance(node, sp.Piecewise) or node.args[-1].cond is sp.true
