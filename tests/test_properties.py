"""What holds for any parametrisation, any units and any text."""

from time import process_time

import numpy as np
import pytest
import sympy as sp
from conftest import derived
from hypothesis import given, settings
from hypothesis import strategies as st

import symdens as sd
from symdens.model.formula import parse
from symdens.model.vocabulary import FUNCTIONS, SPELLINGS


def examples(count):
    return settings(derandomize=True, database=None, deadline=None, max_examples=count)


def sample(seed, size=30):
    return np.random.default_rng(seed).gamma(3, size=size)


SEEDS = st.integers(0, 2**16)
# Each takes its domain onto the positive numbers, one to one.
MAPS = {
    "{c}*t^({k})": "positive",
    "exp(({k})*t)/{c}": "real",
    "log(1 + {c}*t)": "positive",
    "{c}*t/(1 - t)": "unit",
    "-log(t)/{c}": "unit",
    "{c}*t*(1 + t)": "positive",
}
POSITIVE = [
    ("exponential", "lambda"),
    ("rayleigh", "sigma"),
    ("lindley", "theta"),
    ("normal", "sigma"),
    ("gamma", "alpha"),
    ("gamma", "beta"),
    ("inverse_gaussian", "mu"),
]


@examples(10)
@given(
    st.sampled_from(POSITIVE),
    st.sampled_from(sorted(MAPS)),
    st.integers(1, 9),
    st.sampled_from(["-2", "-1", "1/2", "1", "3"]),
    SEEDS,
)
def test_the_estimate_follows_a_reparametrisation(choice, form, c, k, seed):
    (name, old), x = choice, sample(seed)
    family, base = derived(name).family, derived(name).fit(x)
    t = sp.Symbol("t", real=True)
    change = parse(form.format(c=c, k=k), {"t": t})
    params = {n: domain for n, domain in family.params.items() if n != old} | {"t": MAPS[form]}
    density = family.density.xreplace({family.symbols[old]: change})
    fit = sd.derive_ml(sd.Family(density, support=family.support, params=params)).fit(x)
    value, slope = (float(e.subs(t, fit.params["t"])) for e in (change, change.diff(t)))
    for own, right, mapped, digits in (
        (fit.params, base.params, value, 1e-10),
        (fit.stderr, base.stderr, abs(slope) * fit.stderr["t"], 1e-7),
    ):
        assert {n: own.get(n, mapped) for n in right} == pytest.approx(right, rel=digits, abs=0)
    assert fit.loglik == pytest.approx(base.loglik, rel=1e-11)


@examples(120)
@given(
    st.sampled_from(["normal", "lognormal", "gamma", "weibull", "inverse_gaussian", "gumbel"]),
    st.floats(-100, 100),
    st.integers(3, 60),
    SEEDS,
)
def test_the_fitted_distribution_follows_the_units(name, exponent, size, seed):
    x, unit = sample(seed, size), 10.0**exponent
    base, fit = derived(name).fit(x), derived(name).fit(unit * x)
    levels = fit.distribution.logpdf(unit * x) + np.log(unit)
    assert levels == pytest.approx(base.distribution.logpdf(x), abs=1e-9)
    assert fit.loglik + size * np.log(unit) == pytest.approx(base.loglik, abs=1e-9)
    assert fit.status == base.status


def _compound(inner):
    names = st.sampled_from(sorted([*FUNCTIONS, *SPELLINGS]))
    arguments = st.lists(inner, min_size=1, max_size=3).map(",".join)
    joined = st.builds("({}{}{})".format, inner, st.sampled_from("^^*/+-<"), inner)
    return st.builds("{}({})".format, names, arguments) | joined


LARGE = st.sampled_from(["x", "a", "9", "999", "1e9", "1e300", "1e-300", "-1e9", "1/3", "pi"])
PIECES = st.sampled_from(["(", "-", "exp(", "x^", "9^", "abs(x-", "x*(1+", "gamma(", "√", "²", "9"])
REPEATED = st.builds(
    lambda parts, n: (start := "".join(parts) * n) + "x" + ")" * start.count("("),
    st.lists(PIECES, min_size=1, max_size=3),
    st.sampled_from([2, 5, 12, 40, 300, 5000]),
)


@examples(300)
@given(st.text() | st.recursive(LARGE, _compound, max_leaves=8) | REPEATED)
def test_any_text_is_read_or_refused_quickly(text):
    start = process_time()
    try:
        e = parse(text, {"x": sp.Symbol("x", real=True), "a": sp.Symbol("a", positive=True)})
        assert isinstance(e, sp.Expr)
    except sd.ModelError as error:
        assert len(str(error)) < 500
    assert process_time() - start < 3
