"""Profile likelihoods, intervals and information criteria, against hand calculation and SciPy."""

import pickle

import numpy as np
import pytest
from conftest import custom, derived, modal, mp
from pytest import approx
from scipy import optimize, special, stats

import symdens as sd

DROP = stats.chi2.ppf(0.95, 1) / 2
X = np.array([1.0, 2, 3, 5, 8, 13, 4.5])


def rng(seed=1):
    return np.random.default_rng(seed)


def highest(f, low, high):
    found = optimize.minimize_scalar(lambda t: -f(t), bounds=(low, high), options={"xatol": 1e-11})
    return -found.fun


def crossings(profile, low, best, high):
    top = profile(best)
    pairs = (low, best), (best, high)
    return tuple(optimize.brentq(lambda t: profile(t) - top + DROP, *p, xtol=1e-14) for p in pairs)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999999])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (2**30, 1), (0, 1e-40)])
def test_normal_intervals_are_those_of_the_textbook(level, offset, unit):
    found = derived("normal").fit(offset + unit * X).interval(level)
    q = stats.chi2.ppf(level, 1) / len(X)
    half = X.std() * np.sqrt(np.expm1(q))
    assert found["mu"] == approx(offset + unit * (X.mean() + np.array([-half, half])), 1e-9, 0)
    ratios = [-special.lambertw(-np.exp(-1 - q), branch).real for branch in (-1, 0)]
    assert found["sigma"] == approx(unit * X.std() / np.sqrt(ratios), 1e-8, 0)


@pytest.mark.parametrize("size", [25, 30_000])
def test_a_solved_and_an_iterated_unknown_have_scipys_profiles(size):
    x = 1e4 * rng().weibull(2, size)
    fit = derived("weibull").fit(x)
    k, s = fit.params.values()

    def loglik(k, s):
        return stats.weibull_min.logpdf(x, k, scale=s).sum()

    profiles = {
        "shape": lambda k: loglik(k, np.mean(x**k) ** (1 / k)),
        "scale": lambda s: highest(lambda k: loglik(k, s), 0.5, 5),
    }
    for name, ends in fit.interval().items():
        expected = [profiles[name](end) for end in ends]
        assert ends[0] < fit.params[name] < ends[1]
        assert expected == approx([loglik(k, s) - DROP] * 2, rel=0, abs=1e-8 * np.sqrt(size))
        assert fit.profile(name, ends) == approx(expected, rel=1e-11)


def test_an_interval_keeps_its_digits_where_the_formulas_cancel():
    x = [mp.mpf(10**8 + k) for k in (1, 2, 3, 5, 8, 13)]
    mean, mean_log = mp.fsum(x) / 6, mp.fsum(map(mp.log, x)) / 6

    def profile(a):
        return 6 * (a * mp.log(a / mean) - mp.loggamma(a) + (a - 1) * mean_log - a)

    fit = derived("gamma").fit([float(each) for each in x])
    top, found = profile(mp.mpf(fit.params["alpha"])), fit.interval()
    assert [float(top - profile(mp.mpf(a))) for a in found["alpha"]] == approx([DROP] * 2, 1e-8)
    assert np.array(found["beta"]) * float(mean) == approx(found["alpha"], rel=1e-7)


def test_an_unknown_that_a_median_estimates_has_a_profile():
    def profile(m):
        return -len(X) * (np.log(2 * np.abs(X - m).mean()) + 1)

    expected = crossings(profile, -50, 4.5, 50)
    assert derived("laplace").fit(X).interval()["mu"] == approx(expected, rel=1e-8)
    logarithmic = custom("exp(-abs(log(x) - m)/s)/(2*s*x)", "positive", m="real", s="positive")
    assert logarithmic.fit(np.exp(X)).interval()["m"] == approx(expected, rel=1e-8)


def test_the_maximum_over_a_kinked_unknown_is_found():
    x = rng(3).laplace(size=25)
    fit = derived("generalised_normal").fit(x)

    def at(m, beta=0.7):
        scale = (beta * np.mean(np.abs(x - m) ** beta)) ** (1 / beta)
        return stats.gennorm.logpdf(x, beta, m, scale).sum()

    assert fit.profile("beta", 0.7) == approx(max(map(at, x)), rel=1e-11)


def test_an_end_of_the_support_has_a_profile_but_no_interval():
    fit = derived("uniform").fit(X)
    assert fit.profile("b", [12, 13, 21]) == approx([-np.inf, -7 * np.log(12), -7 * np.log(20)])
    assert np.isnan(list(fit.interval().values())).all()
    centred = custom("1/(2*w)", "[c - w, c + w]", c="real", w="positive").fit(X)
    assert centred.profile("c", [5, 10]) == approx(-7 * np.log([16, 18]))
    assert centred.profile("w", [5, 10]) == approx([-np.inf, -7 * np.log(20)])
    found = derived("pareto").fit(X).interval()
    total = np.log(X).sum()
    expected = crossings(lambda a: 7 * np.log(a) - a * total, 0.01, 7 / total, 9)
    assert found["alpha"] == approx(expected, rel=1e-8) and np.isnan(found["x_m"]).all()


def test_an_end_at_which_the_density_vanishes_has_an_interval():
    density = "exp(-(log(x - c) - m)^2/(2*s^2))/((x - c)*s*sqrt(2*pi))"
    x = 5 + rng().lognormal(0, 0.5, 80)
    fit = custom(density, "(c, oo)", c="real", m="real", s="positive").fit(x)

    def profile(c):
        return -80 * np.log(np.log(x - c).std()) - np.log(x - c).sum()

    expected = crossings(profile, 0, fit.params["c"], x.min() - 1e-3)
    assert fit.interval()["c"] == approx(expected, rel=1e-8)


def test_a_profile_that_never_falls_far_enough_ends_with_the_domain():
    assert derived("bernoulli").fit([0] * 4).interval()["p"] == approx((0, -np.expm1(-DROP / 4)))
    x = rng(2).standard_t(8, 40)
    fit = derived("student_t").fit(x)
    assert fit.loglik - stats.norm.logpdf(x, x.mean(), x.std()).sum() < DROP
    assert fit.interval()["nu"][1] == np.inf
    # With so wide a scale, the best of the family is its limit.
    assert fit.profile("sigma", 2) == approx(stats.norm.logpdf(x, x.mean(), 2).sum(), abs=2e-8)


def test_an_interval_holds_every_hill_that_is_high_enough():
    x = np.array([-4.3, -3.9, -3.2, 3.5, 4.1, 4.2])
    fit = derived("cauchy", "gamma").fit(x, gamma=1)
    low, high = fit.interval()["mu"]
    assert low < -4 and high > 4 and fit.profile("mu", 0) < fit.loglik - DROP
    assert stats.cauchy.logpdf(x, low).sum() == approx(fit.loglik - DROP, rel=1e-9)


def test_an_integer_is_maximised_over_integers():
    x = rng().gamma(6, 1, 30)
    fit, rates = derived("erlang").fit(x), np.linspace(0.2, 3, 1401)
    ks = np.arange(1, 40)[:, None, None]
    expected = stats.gamma.logpdf(x, ks, scale=1 / rates[:, None]).sum(-1).max(0)
    assert fit.profile("lambda", rates[::100]) == approx(expected[::100], rel=1e-11)
    found, inside = fit.interval(), rates[expected > fit.loglik - DROP]
    assert found["lambda"] == approx(inside[[0, -1]], abs=0.002) and np.isnan(found["k"]).all()
    assert fit.profile("k", 2.5) == -np.inf


def test_a_mode_has_the_profile_of_its_posterior():
    fit = modal("exponential", **{"lambda": "gamma"}).fit(X, alpha_0=3, beta_0=2)

    def level(rate):
        return stats.expon.logpdf(X, scale=1 / rate).sum() + stats.gamma.logpdf(rate, 3, scale=0.5)

    assert fit.profile("lambda", 0.4) == approx(level(0.4), rel=1e-12)
    assert fit.interval()["lambda"] == approx(crossings(level, 0.01, 9 / 38.5, 2), rel=1e-8)


def test_a_profile_has_the_shape_of_its_values():
    found = derived("gamma").fit(X).profile("beta", [[-1, np.nan], [0, 1]])
    assert np.array_equal(found[0], [-np.inf, np.nan], equal_nan=True) and found[1, 0] == -np.inf
    assert found[1, 1] == approx(highest(lambda a: stats.gamma.logpdf(X, a).sum(), 1, 9), 1e-11)


def test_wald_intervals_and_criteria_serve_arrays_too():
    half = stats.norm.ppf(0.95) * np.sqrt(X.var() / 7)
    fit = derived("normal").fit(X)
    assert fit.interval(0.9, "wald")["mu"] == approx((X.mean() - half, X.mean() + half))
    assert (fit.aic, fit.bic) == approx((4 - 2 * fit.loglik, 2 * np.log(7) - 2 * fit.loglik))
    rows = rng().normal(size=(20, 3))
    fit = derived("multivariate_normal").fit(rows)
    low, _ = fit.interval(0.9, "wald")["mu"]
    assert low == approx(rows.mean(0) - stats.norm.ppf(0.95) * rows.std(0) / np.sqrt(20))
    assert fit.aic == approx(2 * (3 + 6) - 2 * fit.loglik)
    with pytest.raises(sd.NoSolutionError, match="wald"):
        fit.interval()
    shares = derived("categorical").fit(np.eye(4)[[0, 1, 2, 3, 3]])
    assert shares.bic == approx(3 * np.log(5) - 2 * shares.loglik)


def test_bad_arguments_are_named():
    fit = derived("gamma").fit(X)
    for call, words in [
        (lambda: fit.interval(95), "level"),
        (lambda: fit.interval(method="score"), "profile"),
        (lambda: fit.profile("rate", 1), "alpha, beta"),
    ]:
        with pytest.raises(sd.SymdensError, match=words):
            call()


@pytest.mark.parametrize("family", ["normal", "gumbel"])
@pytest.mark.parametrize("size", [10_001, 50_000])
def test_a_change_of_one_observation_is_noticed_even_after_pickling(family, size):
    x = rng().normal(size=(size, 2))[:, 0]
    fit = derived(family).fit(x)
    expected, before = fit.profile("mu", 0.1), pickle.dumps(fit)
    x[7] += 0.01
    assert pickle.loads(before).profile("mu", 0.1) == approx(expected, rel=1e-13)
    for stale in (fit, pickle.loads(pickle.dumps(fit))):
        with pytest.raises(sd.DataError, match="changed in place"):
            stale.interval()
