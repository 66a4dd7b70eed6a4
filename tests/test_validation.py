"""A formula that is not a density, or whose parameters cannot be told apart, is refused."""

import re

import pytest
from conftest import custom

import symdens as sd

RATE = {"t": "positive"}
TWO_MEANS = "exp(-((x - a - b)/s)^2/2) / (s*sqrt(2*pi))"


def refusal(density, support, params, **options):
    with pytest.raises(sd.ModelError) as caught:
        sd.derive_ml(sd.Family(density, support=support, params=params, **options))
    return str(caught.value)


@pytest.mark.parametrize(
    ("density", "support", "params", "words"),
    [
        ("exp(-t*x)", "positive", RATE, "mass 1/t. Multiply it by t."),
        ("2*t*exp(-t*x)", "positive", RATE, "mass 2. Multiply it by 1/2."),
        ("1.000001*t*exp(-t*x)", "positive", RATE, "mass 1000001/1000000."),
        ("exp(-(x - m)^2/2)", "real", {"m": "real"}, "mass sqrt(2)*sqrt(pi)."),
        ("1/t", "[-t, t]", RATE, "mass 2."),
        ("1/(2*n)", "1..n", {"n": "1..oo"}, "mass 1/2."),
        ("t*exp(-t*x)", "real", RATE, "infinite mass"),
        ("t/x", "positive", RATE, "infinite mass"),
    ],
)
def test_a_wrong_mass_is_stated(density, support, params, words):
    assert words in refusal(density, support, params)


def test_a_narrow_density_far_from_the_origin_has_its_mass_found():
    narrow = "exp(-((x - 100 - m)*10)^2/2) * 10/sqrt(2*pi)"
    assert custom(narrow, "real", m="real").fit([100, 101]).params["m"] == pytest.approx(0.5)
    assert "mass 3." in refusal(f"3*{narrow}", "real", {"m": "real"})


def test_a_negative_density_is_shown_at_a_point_where_it_is_negative():
    message = refusal("1 + a*(2*x - 1)", "unit", {"a": "real"})
    found = re.search(r"negative: (\S+) at x = (\S+), a = (\S+)\. ", message)
    value, x, a = map(float, found.groups())
    assert 0 < x < 1 and value < 0
    assert value == pytest.approx(1 + a * (2 * x - 1), abs=1e-5)


def test_a_complex_density_is_shown_at_a_point_where_it_is_complex():
    assert "not a real number at x = -" in refusal("sqrt(x)*t*exp(-t*x^2)", "real", RATE)


@pytest.mark.parametrize("cdf", ["exp(-t*x)", "1 - exp(-x/t)", "1 - exp(-1.001*t*x)"])
def test_a_wrong_cdf_is_refused(cdf):
    assert "Correct the cdf" in refusal("t*exp(-t*x)", "positive", RATE, cdf=cdf)


@pytest.mark.parametrize(
    ("density", "support", "params"),
    [
        ("a*b*exp(-a*b*x)", "positive", {"a": "positive", "b": "positive"}),
        (TWO_MEANS, "real", {"a": "real", "s": "positive", "b": "real"}),
        ("(a/(a + b))^x * (b/(a + b))^(1 - x)", "0..1", {"a": "positive", "b": "positive"}),
        ("1/(a*b)", "[0, a*b]", {"a": "positive", "b": "positive"}),
    ],
)
def test_parameters_that_cannot_be_told_apart_are_named(density, support, params):
    assert "not identifiable in a and b:" in refusal(density, support, params)


def test_knowing_one_of_them_makes_the_other_identifiable():
    d = custom(TWO_MEANS, "real", known="b", a="real", s="positive", b="real")
    assert d.fit([1, 5], b=2).params == {"a": 1, "s": 2}


@pytest.mark.parametrize(
    ("family", "known", "words"),
    [
        ("normal", ["sigm"], "Did you mean 'sigma'"),
        ("normal", ["mu", "sigma"], "nothing to estimate"),
        ("weibul", [], "Did you mean 'weibull'"),
        (3, [], "takes a Family"),
    ],
)
def test_a_bad_request_says_what_to_change(family, known, words):
    with pytest.raises(sd.ModelError, match=words):
        sd.derive_ml(family, known=known)
