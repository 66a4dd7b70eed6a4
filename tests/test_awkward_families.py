"""Families whose likelihood a derivative, or a look at ordinary points, would misjudge."""

import pickle
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats

import symdens as sd

POSITIVE = "positive"


def derive(density, support, **params):
    return sd.derive_ml(sd.Family(density, support=support, params=params))


def highest(loglik, start):
    options = {"xatol": 1e-10, "fatol": 1e-13, "maxfev": 5000}
    return optimize.minimize(lambda v: -loglik(*v), start, method="Nelder-Mead", options=options)


def test_a_distant_threshold_is_no_symmetry():
    cases = "Piecewise((exp(-(x/s)^k), x < 100), (2*exp((100/s)^k - 2*(x/s)^k), True))"
    x = np.array([40, 70, 90, 110, 120, 150, 180.0])

    def loglik(k, s):
        tail = np.where(x < 100, -((x / s) ** k), np.log(2) + (100 / s) ** k - 2 * (x / s) ** k)
        return np.sum(np.log(k / s) + (k - 1) * np.log(x / s) + tail)

    fit = derive(f"k/s * (x/s)^(k - 1) * {cases}", POSITIVE, k=POSITIVE, s=POSITIVE).fit(x)
    best = highest(loglik, [2, 140])
    assert [*fit.params.values(), fit.loglik] == pytest.approx([*best.x, -best.fun], rel=1e-6)


def test_a_distant_fixed_component_is_no_symmetry():
    density = "(9/10*exp(-(x - m)^2/2) + 1/10*exp(-(x - 50)^2/2)) / sqrt(2*pi)"
    x = np.array([20, 21, 19, 20.5, 50.2])
    expected = np.log(0.9 * stats.norm.pdf(x, 20.125) + 0.1 * stats.norm.pdf(x, 50)).sum()
    fit = derive(density, "real", m="real").fit(x)
    assert (fit.params["m"], fit.loglik) == pytest.approx((20.125, expected), rel=1e-12)


@pytest.mark.parametrize(
    ("density", "support"),
    [
        ("Piecewise((3/(4*t), x < t), (1/(4*t), True))", "[0, 2*t]"),
        ("Piecewise((1/t, x <= t), (0, True))", POSITIVE),
        ("(1 + floor(t)) * exp(-(1 + floor(t))*x)", POSITIVE),
    ],
)
def test_a_jump_that_moves_with_an_unknown_is_refused(density, support):
    with pytest.raises(sd.ModelError, match="jump that moves with t"):
        derive(density, support, t=POSITIVE)


def test_mass_is_checked_at_the_formulas_own_numbers():
    with pytest.raises(sd.ModelError, match="mass"):
        derive("Piecewise((exp(-x/s)/s, x < 5000), (5*exp(-x/s)/s, True))", POSITIVE, s=POSITIVE)


def test_rounding_at_an_extreme_parameter_is_no_wrong_mass():
    d = derive("exp(t*x - exp(t)) / factorial(x)", "0..oo", t="real")
    assert d.fit([1, 2, 6]).params["t"] == pytest.approx(np.log(3), rel=1e-14)


def test_a_square_root_cannot_reach_a_negative_median():
    d = derive("exp(-abs(x - sqrt(t)))/2", "real", t=POSITIVE)
    assert d.fit([1, 2, 3]).params == {"t": 4}
    with pytest.raises(sd.NoSolutionError, match="t runs to 0"):
        d.fit([-1, -2, -3])


def test_a_mean_and_a_coefficient_of_variation_have_formulas():
    d = derive("exp(-(x - m)^2/(2*c^2*m^2))/(c*m*sqrt(2*pi))", "real", m=POSITIVE, c=POSITIVE)
    assert d.closed_form
    assert d.fit([1, 3]).params == pytest.approx({"m": 2, "c": 0.5}, rel=1e-15)


@pytest.mark.parametrize(("name", "known"), [("erlang", "lambda"), ("binomial", "p")])
def test_the_direct_search_keeps_the_constants_exact(name, known):
    assert sd.derive_ml(name, known=[known]).verify().ok


def test_an_integer_end_is_rounded_outward():
    assert derive("1/(2*n)", "1..2*n", n="1..oo").fit([1, 2, 5]).params == {"n": 3}


def test_the_log_uniform_ends_are_the_extremes():
    d = derive("1/(x*log(b/a))", "[a, b]", a=POSITIVE, b=POSITIVE)
    assert [d.check("a", "min(x)").status, d.check("b", "max(x)").status] == ["proved"] * 2


def test_outliers_that_cancel_cost_no_digits():
    x = np.r_[1, 1e17, -1e17, np.ones(997)]
    fit = sd.derive_ml("normal", known=["sigma"]).fit(x, sigma=1)
    assert fit.params["mu"] == pytest.approx(0.998, rel=1e-13)


def test_a_direction_on_the_seam_wraps_into_its_domain():
    d = derive("exp(k*cos(2*(x - m)))/(pi*besseli(0, k))", "[0, pi)", m="[0, pi)", k=POSITIVE)
    m = d.fit([0.1, np.pi - 0.1]).params["m"]
    assert 0 <= m < np.pi
    assert abs(np.sin(m)) < 1e-15


def test_a_support_is_widened_to_hold_an_outlier():
    x = np.r_[np.linspace(0, 1, 60), 1000]
    fit = derive("(1 + cos(pi*(x - m)/s))/(2*s)", "[m - s, m + s]", m="real", s=POSITIVE).fit(x)
    best = highest(lambda m, s: stats.cosine.logpdf(x, m, s / np.pi).sum(), [150, 900])
    assert [*fit.params.values()] == pytest.approx(best.x, rel=1e-6)


def test_a_maximum_on_a_kink_may_be_level_on_one_side():
    assert derive("exp(-abs(x - t)/t)/(2*t)", "real", t=POSITIVE).fit([2, 2]).params == {"t": 2}


def test_an_unknown_with_units_and_sufficient_statistics_follows_the_units():
    density = "exp(-(x - m)^2/(2*s^2)) / (s*sqrt(2*pi)*Phi(m/s))"
    d, x = derive(density, POSITIVE, m="real", s=POSITIVE), np.array([1, 2, 3, 3.5, 4, 6])
    best = highest(lambda m, s: stats.truncnorm.logpdf(x, -m / s, np.inf, m, s).sum(), [3, 2])
    assert [*d.fit(x * 1e-9).params.values()] == pytest.approx(best.x * 1e-9, rel=1e-6)


def test_a_logarithmic_tail_has_its_mass_beyond_the_floats():
    d = derive("s/(pi*x*((log(x) - m)^2 + s^2))", POSITIVE, m="real", s=POSITIVE)
    x = np.array([1e-300, 0.5, 30, 1e200])
    expected = stats.cauchy.cdf(np.log(x), 1, 2.9)
    assert d.module.distribution(m=1, s=2.9).cdf(x) == pytest.approx(expected, abs=2e-9)


def test_a_power_of_zero_has_a_derivative():
    d, x = derive("q^(x^b) - q^((x + 1)^b)", "0..oo", q="unit", b=POSITIVE), [0, 0, 1, 2, 5]
    slope = mpmath.diff(
        lambda b: sum(mpmath.log(0.5 ** (k**b) - 0.5 ** ((k + 1) ** b)) for k in x), 1
    )
    assert d.module.score(x, q=0.5, b=1)["b"] == pytest.approx(float(slope), rel=1e-12)


def test_a_cusp_does_not_spoil_the_mass():
    density = "c/(2*s) * abs(x/s)^(c - 1) * exp(-abs(x/s)^c)"
    d = derive(density, "real", c=POSITIVE, s=POSITIVE)
    assert d.verify().ok
    with pytest.raises(sd.DataError, match=r"data\[1\] is 0, where .* 0 or infinite"):
        d.fit([-1, 0, 2, 3])


def test_data_that_no_support_holds_are_named_as_such():
    with pytest.raises(sd.NoSolutionError, match="inside the support"):
        derive("1/t", "[t, 2*t]", t=POSITIVE).fit([1, 5])


def test_a_parameter_may_share_a_name_with_the_samplers_arguments():
    assert derive("size * exp(-size*x)", POSITIVE, size=POSITIVE).verify().ok


@pytest.mark.parametrize("claim", ["min(mean(x), 1000)", "mean(x) + max(0, N - 100)"])
def test_claims_are_tried_on_large_values_and_samples(claim):
    assert sd.derive_ml("normal").check("mu", claim).status == "refuted"


def test_a_claim_that_says_nothing_is_refused():
    with pytest.raises(sd.ModelError, match="itself"):
        sd.derive_ml("gamma").check("alpha", "alpha")


@pytest.mark.parametrize(
    ("name", "old", "new", "caught_by"),
    [
        ("normal", "return density.score(MODEL, data, params)", "return {}", "score"),
        ("normal", "return Interval(-inf, inf)", "return Interval(-300, 300)", "logpdf"),
        ("cauchy", "scalable=True,", "scalable=True, unique=True,", "fit"),
        (
            "rayleigh",
            "return maximise(MODEL, data, known)",
            "from .runtime import NoSolutionError\n"
            "    if len(data) == 12: raise NoSolutionError\n"
            "    return maximise(MODEL, data, known)",
            "fit",
        ),
    ],
)
def test_faults_that_ordinary_samples_hide_are_caught(name, old, new, caught_by):
    d = sd.derive_ml(name)
    assert old in d.source
    verification = sd.PointDerivation(d.record, d.source.replace(old, new)).verify()
    assert verification.code[caught_by].status == "refuted"


def test_a_generated_function_runs_in_another_process():
    saved = pickle.dumps(sd.derive_ml("exponential").module.fit)
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([1, 3]))"
    done = subprocess.run([sys.executable, "-c", script], input=saved, capture_output=True)
    assert done.stdout.strip() == b"lambda 0.5"
