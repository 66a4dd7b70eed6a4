"""Supports given by inequalities, shapes at 0, and likelihoods with a spike at an end."""

from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from conftest import derived
from numpy.testing import assert_allclose
from pytest import approx
from scipy import integrate, optimize, stats
from typer.testing import CliRunner

import symdens as sd
from symdens.cli import app
from symdens.runtime import special
from symdens.runtime.arithmetic import precise

GEV, GPD = "generalised_extreme_value", "generalised_pareto"
F, POSITIVE, LN2 = sd.families, "positive", np.log(2)
PARETO, HELD = "(1 + xi*x/sigma)^(-1/xi - 1) / sigma", "x >= 0 and 1 + xi*x/sigma > 0"
mp = mpmath.mp.clone()
mp.dps = 150
TINY = mp.mpf("1e-45")  # stands for 0 in a textbook formula


def law(name, sigma, xi, mu=0):
    return stats.genextreme(-xi, mu, sigma) if name == GEV else stats.genpareto(xi, 0, sigma)


def truth(name, sigma, xi, mu):
    return ({"mu": mu} if name == GEV else {}) | {"sigma": sigma, "xi": xi}


def exact_loglik(name, data, *params):
    *mu, sigma, xi = map(mp.mpf, params)
    xi = xi or TINY
    logs = [mp.log(1 + xi * (mp.mpf(x) - sum(mu)) / sigma) for x in data]
    rest = mp.fsum(mp.exp(-each / xi) for each in logs) if name == GEV else 0
    return -(1 / xi + 1) * mp.fsum(logs) - len(data) * mp.log(sigma) - rest


def exact_slope(name, data, params, *by):
    orders = [by.count(i) for i in range(len(params))]
    return mp.diff(lambda *p: exact_loglik(name, data, *p), list(params), orders, h=TINY**0.5)


def assert_is_the_peak(name, data, fit):
    point, size = list(fit.params.values()), range(len(fit.params))
    cov = -(mp.matrix([[exact_slope(name, data, point, i, j) for j in size] for i in size]) ** -1)
    step = cov * mp.matrix([exact_slope(name, data, point, i) for i in size])
    for i, (key, value) in enumerate(fit.params.items()):
        assert fit.stderr[key] == approx(float(mp.sqrt(cov[i, i])), rel=1e-7)
        assert abs(step[i]) <= 1e-12 * max(abs(value), fit.stderr[key])


@pytest.mark.parametrize(
    ("given", "interval"),
    [
        ("0 < x < b", "(0, b)"),
        ("x ≥ a", "[a, oo)"),
        ("b >= x & x > -1", "(-1, b]"),
        ("1 - x/b > 0 and x >= 0", "[0, b)"),
        ("-oo < x <= b", "(-oo, b]"),
        ("abs(x - a) <= b", "[a - b, a + b]"),
        ("x^2 < b^2", "(-b, b)"),
        ("x >= 0 and x > -b", "nonnegative"),
        ("x >= a and x > a", "(a, oo)"),
        (sp.Symbol("x") > sp.Symbol("a"), "(a, oo)"),
    ],
)
def test_an_inequality_with_plain_ends_is_its_interval(given, interval):
    params = {"a": "real", "b": POSITIVE}
    one, other = (sd.Family("a*b", support=s, params=params) for s in (given, interval))
    assert one == other


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("x < 0 or x > b", "one interval"),
        ("x > 0 and b > 1", "does not mention x"),
        ("log(x) > b", "not linear in x"),
        ("x^2 > b", "not linear in x"),
        ("b > 0", "does not compare x"),
        ("1 < x < 0", "empty"),
        ("x > y", "not declared"),
    ],
)
def test_what_is_no_interval_is_refused(given, complaint):
    with pytest.raises(sd.ModelError, match=complaint):
        sd.Family("b", support=given, params={"b": POSITIVE})


def test_the_support_follows_a_reparametrisation():
    gev = F.get(GEV)
    assert [str(gev(xi=xi).support) for xi in ("1/2", 0, -1)] == [
        "(mu - 2*sigma, oo)", "real", "(-oo, mu + sigma)",
    ]  # fmt: skip
    assert gev(xi=0).cdf == F.gumbel(beta="sigma").cdf
    assert str(F.get(GPD)(xi="1/a", params={"a": POSITIVE}).support) == "nonnegative"
    hosking = F.get(GPD)(xi="-k", sigma="exp(t)", variable="y")
    assert eval(f"sd.{hosking!r}").support == hosking.support
    x = law(GPD, 2, -0.2).rvs(50, 1)
    ours, fit = derived(GPD).fit(x).params, sd.derive_ml(hosking).fit(x)
    assert fit.params == approx({"t": np.log(ours["sigma"]), "k": -ours["xi"]}, rel=1e-10)
    assert fit.status == "local"


def test_a_file_and_the_command_line_take_an_inequality(tmp_path):
    (path := tmp_path / "own.toml").write_text(
        f'density = "{PARETO}"\nsupport = "{HELD}"\nparams = {{sigma = "positive", xi = "real"}}'
    )
    assert sd.Family.from_toml(path).support == F.get(GPD).support
    options = ["--support", HELD, "--param", "sigma:positive", "--param", "xi:real"]
    result = CliRunner().invoke(app, ["derive", "ml", PARETO, *options, "--format", "markdown"])
    assert result.exit_code == 0 and r"Q_{1}" in result.output


@pytest.mark.parametrize("name", ["log1p", "expm1"])
@pytest.mark.parametrize("order", range(4))
def test_the_quotients_keep_their_digits(name, order):
    s = np.array([0, 1e-320, 1e-17, -1e-9, 1e-3, 0.12, -0.124, 0.126, -0.126, -0.49, 0.51, 40])
    points, top = [mp.mpf(each) or TINY for each in s], getattr(mp, name)
    want = [mp.diff(lambda t: top(2 * t) / t, each, order, h=TINY**0.5) for each in points]
    got = getattr(special, f"{name}_over")(s, 2.0, order)
    assert_allclose(got, np.array(want, float), rtol=[4e-16, 1e-14, 1e-13, 1e-12][order])
    twin = precise(50).names[f"{name}_over"]
    assert all(abs(twin(a, 2, order) / b - 1) < 1e-40 for a, b in zip(s, want, strict=True))


@pytest.mark.parametrize("name", [GEV, GPD])
@pytest.mark.parametrize("xi", [0, 1e-300, -1e-16, 1e-9, -1e-5, -0.4, 0.7])
def test_a_member_is_right_at_shape_zero_and_near_it(name, xi):
    module, params = derived(name).module, truth(name, 2.5, xi, -3)
    q = np.array([1e-6, 0.1, 0.5, 0.9, 1 - 1e-6])
    same = params | {"xi": xi * (abs(xi) > 1e-99)}  # to a float; both oracles fail in between
    x, point = law(name, **same).ppf(q), list(same.values())
    want = [float(exact_loglik(name, [each], *point)) for each in x]
    assert_allclose(module.logpdf(x, **params), want, rtol=1e-12)
    slopes = [float(exact_slope(name, x, point, i)) for i in range(len(point))]
    assert list(module.score(x, **params).values()) == approx(slopes, rel=1e-11)
    member = module.distribution(**params)
    assert_allclose(member.cdf(x), q, rtol=1e-9)
    assert_allclose(member.ppf(q), x, rtol=1e-9)
    assert stats.kstest(member.rvs(2000, 0), law(name, **same).cdf).pvalue > 1e-3


def test_beyond_either_end_there_is_no_mass():
    module = derived(GEV).module
    for xi in (0.5, -0.5):
        assert module.logpdf(-5 * xi, mu=0, sigma=1, xi=xi) == -np.inf
        assert module.loglik([0, -5 * xi], mu=0, sigma=1, xi=xi) == -np.inf
    with pytest.raises(sd.DataError, match="x ≥ 0"):
        derived(GPD).fit([1, 2, -1])


def test_a_shape_known_to_be_zero_gives_the_limiting_family():
    x = stats.gumbel_r(10, 2).rvs(40, 3)
    fit = sd.derive_ml(GEV, known="xi").fit(x, xi=0)
    assert list(fit.params.values()) == approx(stats.gumbel_r.fit(x), rel=1e-11)
    d = sd.derive_ml(GPD, known="xi")
    fit = d.fit(x, xi=0)
    assert (fit.params["sigma"], fit.stderr["sigma"]) == approx((x.mean(), x.mean() / 40**0.5))
    assert fit.status == "best_found"  # at this shape there is no spike
    with pytest.raises(sd.NoSolutionError):
        d.fit(x, xi=-2)


@pytest.mark.parametrize("name", [GEV, GPD])
def test_an_estimate_next_to_zero_keeps_its_digits(name):
    d, x = derived(name), law(name, 1, 0).ppf((np.arange(15) + 0.5) / 15)

    def shape(top):
        return d.fit(np.append(x, top)).params["xi"] - 1e-9

    x = np.append(x, optimize.brentq(shape, 2, 8, xtol=1e-13))
    fit = d.fit(x)
    assert fit.params["xi"] == approx(1e-9, rel=1e-3)
    assert_is_the_peak(name, x, fit)


def test_an_estimate_may_be_exactly_zero():
    x = [1, 1, 1, 1, 6]  # the mean square is twice the squared mean, as an exponential's is
    assert derived(GPD).fit(x).params == approx({"sigma": 2, "xi": 0}, abs=1e-14)


@pytest.mark.parametrize("name", [GEV, GPD])
@pytest.mark.parametrize(
    ("n", "mu", "sigma", "xi"), [(10, 1e6, 0.03, 0.5), (40, -4e-9, 1e-11, -0.3), (30, 0, 7e90, 2)]
)
def test_the_fit_is_the_interior_maximum_in_any_units(name, n, mu, sigma, xi):
    x = law(name, sigma, xi, mu).rvs(n, 5)
    fit, ours = derived(name).fit(x), derived(name).fit(x / 2.0 ** round(np.log2(sigma)))
    assert fit.status == "local" and fit.params["xi"] == approx(ours.params["xi"], rel=1e-11)
    assert_is_the_peak(name, x / 2.0 ** round(np.log2(sigma)), ours)


@pytest.mark.parametrize("name", [GEV, GPD])
def test_a_large_sample_recovers_the_truth(name):
    params = truth(name, 0.02, -0.3, 1e5)
    fit = derived(name).fit(x := law(name, **params).rvs(100_000, 1))
    assert all(abs(fit.params[key] - params[key]) < 4 * fit.stderr[key] for key in params)
    assert fit.loglik == approx(law(name, **fit.params).logpdf(x).sum(), rel=1e-9)


def test_local_is_the_truth_and_a_bounded_shape_has_no_spike():
    x = law(GPD, 1, 0.1).rvs(20, 1)
    assert exact_loglik(GPD, x, 2 * mp.mpf(x.max()) + 1e-99, -2) > derived(GPD).fit(x).loglik
    assert sd.derive_ml(F.get(GPD)(params={"xi": "(-1, 1)"})).fit(x).status == "best_found"
    with pytest.raises(sd.NoSolutionError, match="no maximum"):
        derived(GPD).fit(law(GPD, 1, -1.5).rvs(30, 1))


THRESHOLDS = {
    "weibull_min": "k/s * ((x - c)/s)^(k - 1) * exp(-((x - c)/s)^k)",
    "gamma": "(x - c)^(k - 1) * exp(-(x - c)/s) / (gamma(k) * s^k)",
    "lognorm": "exp(-log((x - c)/s)^2 / (2*k^2)) / ((x - c) * k * sqrt(2*pi))",
}


@cache
def threshold(name):
    params = {"k": POSITIVE, "c": "real", "s": POSITIVE}
    return sd.derive_ml(sd.Family(THRESHOLDS[name], support="x > c", params=params))


@pytest.mark.parametrize("name", THRESHOLDS)
@pytest.mark.parametrize("n", [60, 5000])
def test_a_threshold_gives_a_local_maximum(name, n):
    family, params = getattr(stats, name), (0.5 if name == "lognorm" else 3, 1000, 0.25)
    fit = threshold(name).fit(x := family.rvs(*params, size=n, random_state=2))
    options = {"xatol": 1e-8, "fatol": 1e-10, "maxfev": 2000}
    peak = optimize.minimize(family.nnlf, params, (x,), "Nelder-Mead", options=options).x
    assert list(fit.params.values()) == approx(peak, rel=1e-5)
    assert fit.status == "local" and f"c = {x.min():.6g}" in fit.note


def test_a_threshold_with_no_interior_maximum_is_an_error():
    with pytest.raises(sd.NoSolutionError, match="c runs to 1"):
        threshold("weibull_min").fit([1, 2, 3, 5, 8, 13])


@pytest.mark.parametrize(
    ("density", "support", "domain", "at", "limit", "slope"),
    [
        ("2^(1/k) * (2 + k*x)^(-1/k - 1)", "x > 0 and k*x > -2", "real", 0, -0.25 - LN2, -7 / 32),
        ("exp(-(1 + 1/k)*log(1 + k*x))", "x > 0 and k*x > -1", "real", 0, -0.5, -3 / 8),
        ("(2 - k)*(1 - (1 - k)*x)^(1/(1 - k))", "x > 0 and x - k*x < 1", "(0, 2)", 1, -0.5, -7 / 8),
        ("k*exp(k*x)/(exp(k) - 1)", "unit", "real", 0, 0, 0),
        ("k*exp(k*x)/(2*sinh(k))", "abs(x) < 1", "real", 0, -LN2, 0.5),
        ("log(k)/(k - 1) * k^x", "unit", POSITIVE, 1, 0, 0),
        ("exp(k*x - (exp(k*x) - 1)/k)", POSITIVE, "nonnegative", 0, -0.5, 3 / 8),
    ],
)  # fmt: skip
def test_other_removable_singularities_have_their_limits(
    density, support, domain, at, limit, slope
):
    module = sd.derive_ml(sd.Family(density, support=support, params={"k": domain})).module
    assert module.logpdf(0.5, k=at) == approx(limit, abs=1e-15)
    assert module.score([0.5], k=at)["k"] == approx(slope, abs=1e-15)


def test_a_singularity_that_stays_is_refused_and_one_with_its_own_case_is_not():
    formula, options = "k*cos(k*x)/sin(k)", {"support": "unit", "params": {"k": "(-1, 1)"}}
    with pytest.raises(sd.DataError, match="k != 0"):
        sd.derive_ml(sd.Family(formula, **options)).module.logpdf(0.5, k=0)
    cased = sd.Family(f"1 if k == 0 else {formula}", **options)
    assert sd.derive_ml(cased).module.logpdf(0.5, k=0) == 0


def test_the_mode_of_a_posterior():
    x, prior = law(GPD, 1, 0.1).rvs(40, 1), {"sigma": "1/sigma", "xi": F.normal(mu=0, sigma=0.25)}

    def depth(p):
        return np.log(p[0]) + 8 * p[1] ** 2 - law(GPD, *p).logpdf(x).sum()

    options = {"xatol": 1e-9, "fatol": 1e-13}
    peak = optimize.minimize(depth, [1, 0.1], method="Nelder-Mead", options=options).x
    fit = sd.derive_map(GPD, prior=prior).fit(x)
    assert list(fit.params.values()) == approx(peak, abs=1e-6) and fit.status == "local"


def test_a_posterior_is_cut_off_where_the_support_is():
    x, d = law(GPD, 1, -0.4).rvs(8, 1), sd.derive_posterior(GPD, prior={"sigma": "exp(-sigma)"})
    for xi in (-0.4, 0):

        def weight(s, power, xi=xi):
            return s**power * np.exp(stats.genpareto.logpdf(x, xi, 0, s).sum() - s)

        mass, moment = (
            integrate.quad(weight, -xi * x.max(), 40, (n,), epsabs=0)[0] for n in (0, 1)
        )
        assert d.fit(x, xi=xi).mean["sigma"] == approx(moment / mass, rel=1e-8)


def test_what_cannot_be_derived_is_refused():
    assert "support moves with σ and ξ" in str(derived(GPD).theory)
    with pytest.raises(sd.ModelError, match="Which end the prior of lambda"):
        sd.derive_map("exponential", prior={"lambda": F.get(GPD)})
    with pytest.raises(sd.ModelError, match="Which end"):
        sd.derive_maxent("1 + a*x > 0", constraints={"x": 2})
    with pytest.raises(sd.ModelError, match="mass"):
        sd.derive_ml(sd.Family(PARETO, support="1 + xi*x/sigma > 0", params=F.get(GPD).params))


def test_a_wrong_claim_is_refuted():
    assert derived(GPD).check("sigma", "mean(x)").status == "refuted"
