"""Ends of domains that no float holds, and ends of supports that are not a parameter."""

from functools import cache

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import symdens as sd

POSITIVE = "positive"


def scale_in(domain):
    return sd.derive_ml(sd.Family("exp(-x/s)/s", support=POSITIVE, params={"s": domain}))


@pytest.mark.parametrize(
    ("domain", "end"), [("(0, 1/1000]", 0.001), ("(0, 1/3]", 1 / 3), ("[3.1, oo)", 3.1)]
)
def test_a_formula_is_clipped_to_an_end_that_no_float_holds(domain, end):
    fit = scale_in(domain).fit([1, 2])
    assert (fit.params, fit.status) == ({"s": end}, "boundary")
    assert fit.loglik == pytest.approx(stats.expon(scale=end).logpdf([1, 2]).sum(), rel=1e-13)


def test_such_an_end_holds_no_maximum_if_it_is_open():
    with pytest.raises(sd.NoSolutionError, match=r"rising as s runs to 0\.001"):
        scale_in("(0, 1/1000)").fit([1, 2])


@pytest.mark.parametrize("prior", ["flat", {"r": "gamma"}])
def test_an_end_may_fall_as_its_unknown_rises(prior):
    family = sd.Family("r", support="[0, 1/r]", params={"r": POSITIVE})
    derivation = sd.derive_posterior(family, prior=prior)
    assert derivation.verify().ok
    if prior == "flat":  # ∝ r² up to 1/4
        assert derivation.fit([1, 4]).mean["r"] == pytest.approx(3 / 16, rel=1e-10)


DOUBLING = sd.Family("1/t", support="[t, 2*t]", params={"t": POSITIVE})


def test_the_likelihood_needs_no_hyperparameter_that_bounds_the_data():
    module = sd.derive_map(DOUBLING, prior={"t": "pareto"}).module
    assert module.loglik([3, 4], t=2.5) == pytest.approx(-2 * np.log(2.5))
    assert module.loglik([3, 6], t=2.5) == -np.inf


def test_a_predictive_density_is_zero_where_the_ends_of_the_range_cross():
    derivation = sd.derive_posterior(DOUBLING, prior={"t": "1/t"})
    mass = integrate.quad(lambda t: t**-3, 2, 3)[0]
    inside = integrate.quad(lambda t: t**-4, 2.5, 3)[0] / mass
    assert derivation.fit([3, 4]).predictive.pdf([1, 5, 7]) == pytest.approx([0, inside, 0])
    assert derivation.verify().ok


X = np.array([1.25, 2, 3, 5, 8, 13])
EXCESS, SHAPE = X.mean() - 1.25, 1 / np.log(X / 1.25).mean()
MIXED = {
    "ratio": ("1/(a*(k - 1))", "[a, k*a]", {"a": POSITIVE, "k": "(1, oo)"}),
    "share": ("1/(2*m*h)", "[m*(1 - h), m*(1 + h)]", {"m": POSITIVE, "h": "unit"}),
    "width": ("1/w", "[a, a + w]", {"a": POSITIVE, "w": POSITIVE}),
    "count": ("1/w", "c..c + w - 1", {"c": "integer", "w": "1..oo"}),
    "scale": ("exp(c - x/s)/s", "[c*s, oo)", {"c": POSITIVE, "s": POSITIVE}),
    "clipped": ("exp(c - x/s)/s", "[c*s, oo)", {"c": POSITIVE, "s": "[5, oo)"}),
    "narrow": ("exp(c - x/s)/s", "[c*s, oo)", {"c": "(0, 1/4]", "s": POSITIVE}),
    "rate": ("r*exp(c - r*x)", "[c/r, oo)", {"c": "real", "r": POSITIVE}),
    "mirror": ("exp(x/s - c)/s", "(-oo, c*s]", {"c": "real", "s": POSITIVE}),
    "pareto": ("a*c/x^(a + 1)", "[c^(1/a), oo)", {"a": POSITIVE, "c": POSITIVE}),
    "wedge": ("2*(k*a - x)/(a*(k - 1))^2", "[a, k*a]", {"a": POSITIVE, "k": "(1, oo)"}),
    "weibull": (
        "k*r*x^(k - 1)*exp(c - r*x^k)", "[(c/r)^(1/k), oo)", dict.fromkeys("crk", POSITIVE)
    ),
}  # fmt: skip


@cache
def mixed(name, *known):
    density, support, params = MIXED[name]
    return sd.derive_ml(sd.Family(density, support=support, params=params), known=known)


@pytest.mark.parametrize(
    ("name", "params", "law"),
    [
        ("ratio", {"a": 1.25, "k": 10.4}, stats.uniform(1.25, 11.75)),
        ("share", {"m": 7.125, "h": 11.75 / 14.25}, stats.uniform(1.25, 11.75)),
        ("scale", {"c": 1.25 / EXCESS, "s": EXCESS}, stats.expon(1.25, EXCESS)),
        ("clipped", {"c": 0.25, "s": 5}, stats.expon(1.25, 5)),
        ("rate", {"c": 1.25 / EXCESS, "r": 1 / EXCESS}, stats.expon(1.25, EXCESS)),
        ("pareto", {"a": SHAPE, "c": 1.25**SHAPE}, stats.pareto(SHAPE, scale=1.25)),
    ],
)
def test_an_end_that_mixes_unknowns_meets_the_data(name, params, law):
    fit = mixed(name).fit(X)
    assert fit.params == pytest.approx(params, rel=1e-13)
    assert fit.loglik == pytest.approx(law.logpdf(X).sum(), rel=1e-13)
    assert fit.status == ("boundary" if name == "clipped" else "global")


def test_integer_ends_meet_the_data():
    fit = mixed("count").fit([-2, 0, 5])
    assert (fit.params, fit.loglik) == ({"c": -2, "w": 8}, pytest.approx(-3 * np.log(8)))


def test_the_unknown_that_an_end_follows_keeps_its_error_and_its_interval():
    fit = mixed("scale").fit(X)
    lo, hi = fit.interval()["s"]
    falls = [fit.loglik - stats.expon(1.25, s).logpdf(X).sum() for s in (lo, hi)]
    assert lo < EXCESS < hi
    assert falls == pytest.approx([stats.chi2(1).ppf(0.95) / 2] * 2, rel=1e-7)
    assert fit.stderr["s"] == pytest.approx(EXCESS / np.sqrt(6), rel=1e-12)
    assert np.isnan([fit.stderr["c"], *fit.interval()["c"]]).all()


def test_an_iterated_end_agrees_with_its_plain_parametrisation():
    params = dict.fromkeys("trk", POSITIVE)
    plain = sd.Family("k*r*x^(k - 1)*exp(r*t^k - r*x^k)", support="[t, oo)", params=params)
    data = np.sqrt(1 - np.log((np.arange(40) + 0.5) / 40))
    want, fit = sd.derive_ml(plain).fit(data), mixed("weibull").fit(data)
    t, r, k = want.params.values()
    assert fit.params == pytest.approx({"c": r * t**k, "r": r, "k": k}, rel=1e-11)
    for name, value in (("r", 2 * r), ("k", k / 2)):
        assert fit.stderr[name] == pytest.approx(want.stderr[name], rel=1e-8)
        assert fit.profile(name, value) == pytest.approx(want.profile(name, value), abs=1e-7)


def test_one_end_may_meet_the_data_while_the_other_is_searched_for():
    fit = mixed("wedge").fit(X)
    top = optimize.brentq(lambda b: (1 / (b - X)).mean() - 2 / (b - 1.25), 13.001, 99, xtol=1e-14)
    assert fit.params == pytest.approx({"a": 1.25, "k": top / 1.25}, rel=1e-11)


@pytest.mark.parametrize(
    ("name", "unknown", "value"),
    [("scale", "c", 0.2), ("wedge", "k", 14), ("ratio", "k", 12), ("width", "w", 14)],
)
def test_a_profile_is_refused_where_the_end_may_leave_the_data(name, unknown, value):
    with pytest.raises(sd.NoSolutionError, match="its profile is not computed"):
        mixed(name).fit(X).profile(unknown, value)


def test_a_profile_may_move_both_ends_apart():
    heights = mixed("share").fit(X).profile("m", [6, 7, 8])
    assert heights == pytest.approx([-np.inf, -6 * np.log(12), -6 * np.log(13.5)])


@pytest.mark.parametrize(
    ("c", "data", "rate"),
    [(2, [1, 2, 3], 2), (0.1, [1, 2, 3], 0.5), (-1, [1, 2, 3], 0.5), (-1, [-4, 2, 3], 0.25)],
)
def test_the_data_may_decide_from_which_side_an_end_bounds_its_unknown(c, data, rate):
    assert mixed("rate", "c").fit(data, c=c).params["r"] == pytest.approx(rate, rel=1e-13)


@pytest.mark.parametrize("name", ["ratio", "share", "scale", "pareto"])
def test_the_rounded_estimate_keeps_the_data_in_the_support(name):
    for data in np.random.default_rng(0).uniform(1, 9, (30, 5)):
        fit = mixed(name).fit(data)
        assert mixed(name).module.loglik(data, **fit.params) == pytest.approx(fit.loglik)


def test_an_open_end_holds_no_maximum_in_a_range_that_the_data_narrow():
    params = {"r": "(1, oo)", "c": POSITIVE}
    family = sd.Family("r*exp(c - r*x)", support="[c/r, oo)", params=params)
    with pytest.raises(sd.NoSolutionError, match="rising as r runs to 1"):
        sd.derive_ml(family, known=["c"]).fit([1, 2, 3], c=0.1)


def test_a_mode_may_lie_on_a_mixed_end():
    density, support, params = MIXED["scale"]
    family = sd.Family(density, support=support, params=params)
    fit, s = sd.derive_map(family, prior={"c": "flat", "s": "1/s"}).fit(X), 6 * EXCESS / 7
    assert fit.params == pytest.approx({"c": 1.25 / s, "s": s}, rel=1e-13)


def test_a_maximum_that_cannot_be_placed_is_not_denied():
    with pytest.raises(sd.NoSolutionError, match=r"was found.*parameter of its own"):
        mixed("narrow").fit(X)


def test_an_end_that_is_positive_cannot_reach_an_observation_of_zero():
    with pytest.raises(sd.DataError, match="needs x > 0"):
        mixed("pareto").fit([0, 1, 3])


def test_a_wrong_slope_along_an_end_is_refuted(monkeypatch):
    from symdens.verify.oracle import Oracle

    monkeypatch.setattr(Oracle, "along", lambda self, record: self)  # the slope with c held
    density, support, params = MIXED["scale"]
    with pytest.raises(sd.ModelError, match="fails its own check"):
        sd.derive_ml(sd.Family(density, support=support, params=params, name="held"))


QUICK = ("ratio", "scale")


@pytest.mark.parametrize(
    "name",
    [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MIXED if n != "narrow"],
)
def test_an_estimate_on_a_mixed_end_verifies(name):
    assert mixed(name).verify().ok


def test_a_hazard_that_steps_verifies_with_censoring():
    density = "Piecewise((a*exp(-a*x), x < 1), (b*exp(-a - b*(x - 1)), x >= 1))"
    family = sd.Family(density, support=POSITIVE, params=dict.fromkeys("ab", POSITIVE))
    derivation = sd.derive_ml(family, censored=True)
    fit = derivation.fit([0.5, 2, 4], right_censored=[False, False, True])
    assert fit.params == pytest.approx({"a": 1 / 2.5, "b": 1 / 4})
    assert derivation.verify().ok


def test_a_shape_may_have_a_large_bound():
    params = {"a": "(0, 1000000]", "b": POSITIVE}
    family = sd.Family("b^a*x^(a - 1)*exp(-b*x)/gamma(a)", support=POSITIVE, params=params)
    shape = stats.gamma.fit([1, 2, 5], floc=0)[0]
    assert sd.derive_ml(family).fit([1, 2, 5]).params["a"] == pytest.approx(shape)
