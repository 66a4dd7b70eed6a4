"""Posteriors that are integrated, against mpmath and against exact answers."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from conftest import by_quadrature, inferred, summary
from numpy import inf
from numpy.testing import assert_allclose
from pytest import approx
from scipy import integrate, optimize, stats

import symdens as sd
from symdens.runtime import infer
from symdens.runtime.levels import Levels

F = sd.families
BY_VARIANCE = F.normal(sigma="sqrt(v)")
NIG = {"mu": "normal(mu=mu_0, sigma=sqrt(v/kappa_0))", "v": "inverse_gamma"}
CLUSTERS = [-4.3, -3.9, -3.2, 3.5, 4.1, 4.2]

# fmt: off
PAIRS = {  # family, prior, the same in mpmath, data, and where to cut
    "two modes": (
        F.cauchy(gamma=1), {"mu": "normal(mu=1, sigma=5)"},
        lambda c, m: c.npdf(m, 1, 5), lambda c, x, m: 1 / (c.pi * (1 + (x - m) ** 2)),
        CLUSTERS, [-inf, -4, 0, 4, inf]),
    "a needle at each datum": (
        F.cauchy(gamma="1/10000"), {"mu": "normal(mu=1, sigma=5)"},
        lambda c, m: c.npdf(m, 1, 5), lambda c, x, m: 1e-4 / (c.pi * (1e-8 + (x - m) ** 2)),
        [-3, 1, 40],
        [-inf, *(x + d for x in (-3, 1, 40) for d in (-0.1, -1e-3, 0, 1e-3, 0.1)), inf]),
    "kinks in the likelihood": (
        F.laplace(b=2), {"mu": "normal(mu=1, sigma=5)"},
        lambda c, m: c.npdf(m, 1, 5), lambda c, x, m: c.exp(-abs(x - m) / 2) / 4,
        CLUSTERS, [-inf, *CLUSTERS, inf]),
    "a kink in the prior": (
        F.normal(sigma=3), {"mu": "laplace(mu=1/2, b=1)"},
        lambda c, m: c.exp(-abs(m - 0.5)) / 2, lambda c, x, m: c.npdf(x, m, 3),
        CLUSTERS, [-inf, 0.5, inf]),
    "a jump in the prior": (
        F.poisson, {"lambda": sd.Family("Piecewise((3/4, x < 1), (1/12, True))", support="(0, 4)")},
        lambda c, t: 0.75 if t < 1 else c.mpf(1) / 12,
        lambda c, x, t: t**x * c.exp(-t) / c.factorial(x), [1, 2, 0], [0, 1, 4]),
    "a moving support": (
        F.uniform(a=0, b="t", params={"t": "positive"}), {"t": "lomax(alpha=3, lambda=1)"},
        lambda c, t: 3 / (1 + t) ** 4, lambda c, x, t: 1 / t, [0.5, 2, 1], [2, 3, 9, inf]),
    "a pole at an end": (
        F.lindley, {"theta": "gamma(alpha=1/2, beta=1)"},
        lambda c, t: c.exp(-t) / c.sqrt(c.pi * t),
        lambda c, x, t: t**2 / (1 + t) * (1 + x) * c.exp(-t * x), [0.5, 2], [0, 1, 5, inf]),
    "a shape": (
        F.weibull(scale=2), {"shape": "gamma(alpha=2, beta=1)"}, lambda c, k: k * c.exp(-k),
        lambda c, x, k: k / 2 * (x / 2) ** (k - 1) * c.exp(-((x / 2) ** k)),
        [0.5, 3, 1.2], [0, 1, 3, 8, 20]),
}
# fmt: on


@pytest.mark.parametrize("name", PAIRS)
def test_one_unknown_matches_mpmath(name):
    family, prior, *functions, data, cuts = PAIRS[name]
    d = inferred(family, **prior)
    assert not d.closed_form and "not conjugate" in str(d)
    expected = by_quadrature(*functions, data, cuts, data[1])
    assert summary(d.fit(data), data[1]) == approx(expected, rel=1e-9)
    assert summary(d.fit(data[:1]).update(data[1:]), data[1]) == approx(expected, rel=1e-9)


def test_an_integer_unknown_is_summed():
    prior = sd.Family("8^(x - 1)*exp(-8)/factorial(x - 1)", support="1..oo")
    posterior, n = inferred(F.binomial(p="2/5"), n=prior).fit([3, 5, 2]), np.arange(1, 200)
    joint = stats.poisson(8).pmf(n - 1) * stats.binom(n, 0.4).pmf([[3], [5], [2]]).prod(0)
    law = stats.rv_discrete(values=(n, joint / joint.sum()))
    expected = [*law.stats(), np.log(joint.sum()), law.pk @ stats.binom(n, 0.4).pmf(7)]
    assert summary(posterior, 7) == approx(expected, rel=1e-11)
    assert posterior.interval(0.8)["n"] == law.interval(0.8)
    assert (
        stats.binomtest(int((posterior.rvs(9000, 1)["n"] <= 8).sum()), 9000, law.cdf(8)).pvalue
        > 1e-4
    )


def both_ways(d, data, **constants):
    """The posterior from its formulas, and the same with the formulas withheld."""
    return d.fit(data, **constants), infer(replace(d.module.MODEL, conjugate=None), data, constants)


@pytest.mark.parametrize(("size", "offset"), [(0, 0), (3, 0), (10**6, 0), (10**4, 1e8)])
def test_two_unknowns_match_the_exact_posterior(size, offset):
    data = np.random.default_rng(size).normal(offset + 1, 2, size)
    constants = {"mu_0": offset, "kappa_0": 0.5, "alpha_0": 3, "beta_0": 2}
    exact, found = both_ways(inferred(BY_VARIANCE, **NIG), data, **constants)
    for name in ("mu", "v"):
        spread = np.sqrt(exact.variance[name])
        assert found.mean[name] == approx(exact.mean[name], rel=1e-15, abs=1e-8 * spread)
        assert found.variance[name] == approx(exact.variance[name], rel=1e-8)
        assert found.interval()[name] == approx(
            exact.interval()[name], rel=1e-15, abs=1e-7 * spread
        )
    assert found.log_evidence == approx(exact.log_evidence, rel=1e-13, abs=1e-10)
    points = offset + np.array([-9, 1.5])
    assert_allclose(found.predictive.pdf(points), exact.predictive.pdf(points), rtol=1e-8)


def test_joint_draws_by_quadrature_keep_their_dependence():
    constants = {"mu_0": 0, "kappa_0": 0.5, "alpha_0": 1, "beta_0": 2}
    exact, found = both_ways(inferred(BY_VARIANCE, **NIG), [1, 4], **constants)
    draws, p = found.rvs(3000, 2), exact.params
    z = (draws["mu"] - p["mu_N"]) / np.sqrt(draws["v"] / p["kappa_N"])
    assert stats.kstest(z, "norm").pvalue > 1e-4
    assert stats.kstest(draws["v"], stats.invgamma(p["alpha_N"], 0, p["beta_N"]).cdf).pvalue > 1e-4
    assert found.logpdf(mu=1, v=3) == approx(exact.logpdf(mu=1, v=3), rel=1e-10)
    assert (found.variance["v"], found.mean["v"]) == (inf, approx(exact.mean["v"], rel=1e-8))


def test_the_predictive_distribution_by_quadrature():
    d = inferred(F.exponential, **{"lambda": "gamma"})
    predictive = both_ways(d, [1, 3], alpha_0=1, beta_0=2)[1].predictive
    law, x = stats.lomax(3, 0, 6), [0.1, 5, 1e6]
    assert_allclose(predictive.pdf(x), law.pdf(x), rtol=1e-8)
    assert_allclose(predictive.cdf(x), law.cdf(x), atol=1e-10)
    assert [predictive.mean(), predictive.var(), predictive.ppf(0.9)] == approx(
        [*law.stats(), law.ppf(0.9)], rel=1e-8
    )


@pytest.mark.parametrize("offset", [0, 1e8])
def test_a_needle_with_no_sufficient_statistic(offset):
    data = offset + stats.cauchy(3).rvs(200_000, random_state=1)
    posterior = inferred(F.cauchy, mu="normal").fit(data, gamma=1, mu_0=offset, sigma_0=10)
    x, (t, w) = data - offset, np.polynomial.hermite_e.hermegauss(20)
    m = np.median(x) + t * np.sqrt(2 / len(x))
    logs = np.array([stats.cauchy(each).logpdf(x).sum() for each in m]) + stats.norm(0, 10).logpdf(
        m
    )
    weights = w * np.exp(logs - logs.max() + t**2 / 2) * np.sqrt(2 / len(x))
    mean = np.average(m, weights=weights)
    assert posterior.mean["mu"] == approx(offset + mean, rel=2e-16, abs=1e-10)
    assert posterior.variance["mu"] == approx(
        np.average((m - mean) ** 2, weights=weights), rel=1e-7
    )
    assert posterior.log_evidence == approx(logs.max() + np.log(weights.sum()), abs=1e-8)


def test_two_unknowns_with_no_sufficient_statistics_match_a_grid():
    data = stats.weibull_min(1.7, 0, 3).rvs(1000, random_state=2)
    d = inferred(F.weibull, shape="gamma(alpha=2, beta=1)", scale="lognormal(mu=0, sigma=2)")
    posterior = d.fit(data)
    k, s = np.meshgrid(np.linspace(1.3, 2.2, 61), np.linspace(2.5, 3.6, 61))
    logs = stats.weibull_min(k[..., None], 0, s[..., None]).logpdf(data).sum(2)
    logs += stats.gamma(2).logpdf(k) + stats.lognorm(2).logpdf(s)
    w = np.exp(logs - logs.max())
    for name, values in (("shape", k), ("scale", s)):
        assert posterior.mean[name] == approx(mean := np.average(values, weights=w), rel=1e-10)
        assert posterior.variance[name] == approx(
            np.average((values - mean) ** 2, weights=w), rel=1e-8
        )
    assert posterior.log_evidence == approx(
        logs.max() + np.log(w.sum() * 0.9 * 1.1 / 3600), abs=1e-8
    )
    assert posterior.predictive.pdf(2) == approx(
        np.average(stats.weibull_min(k, 0, s).pdf(2), weights=w), rel=1e-8
    )


def test_a_vague_prior_with_most_of_its_mass_below_the_floats():
    d = inferred(F.lindley, theta="gamma")
    prior = d.fit([], alpha_0=1e-3, beta_0=1e-3)
    assert (prior.log_evidence, prior.mean["theta"]) == (approx(0, abs=1e-10), approx(1, rel=1e-9))
    assert prior.marginal().cdf(1e-50) == approx(stats.gamma(1e-3, 0, 1e3).cdf(1e-50), rel=1e-9)


def test_a_sharp_prior_far_from_the_data_has_its_own_mode():
    d = inferred(F.cauchy(gamma=1), mu="cauchy(mu=1000, gamma=1/10^9)")
    posterior, cuts = d.fit([0.5]), 1000 + np.array([0, 1e-9, 1e-7, 1e-5, 1e-3, 1, 900])

    def joint(u):  # in the distance from 1000, which floats hold better
        return stats.cauchy(0, 1e-9).pdf(u) * stats.cauchy(1000 + u).pdf(0.5)

    steps = 10.0 ** np.arange(-11, 2.1)
    spike = sum(
        integrate.quad(joint, a, b, epsabs=0)[0] for a, b in zip([0, *steps], steps, strict=False)
    )
    whole = stats.cauchy(1000, 1 + 1e-9).pdf(0.5)
    assert posterior.log_evidence == approx(np.log(whole), abs=1e-6)
    assert posterior.marginal().cdf(cuts[0] + 100) - posterior.marginal().cdf(cuts[0]) == approx(
        spike / whole, abs=1e-5
    )


def test_a_plateau_makes_a_moment_infinite_however_low_it_lies():
    half_cauchy = sd.Family("2/(pi*(1 + x^2))", support="positive")
    data = stats.t(2).rvs(300, random_state=3)
    posterior = inferred(F.student_t(mu=0, sigma=1), nu=half_cauchy).fit(data)
    assert posterior.mean["nu"] == inf
    mode = optimize.minimize_scalar(lambda nu: -stats.t(nu).logpdf(data).sum(), bounds=(1, 9)).x
    assert posterior.interval()["nu"][0] < mode < posterior.interval()["nu"][1]


def test_three_unknowns_point_to_the_mode():
    with pytest.raises(sd.ModelError, match=r"at most 2 unknowns, not 3\. Use derive_map"):
        sd.derive_posterior("student_t", {"mu": "normal", "sigma": "gamma", "nu": "gamma"})


def test_data_that_the_prior_rules_out():
    d = inferred(F.uniform(a=0, b="t", params={"t": "positive"}), t="beta(alpha=2, beta=2)")
    with pytest.raises(sd.DataError, match=r"data\[1\] is 2, but the uniform prior predictive"):
        d.fit([0.5, 2])


def test_a_priors_end_may_be_another_unknown():
    d = inferred(F.normal, mu="uniform(a=-sigma, b=sigma)", sigma="exponential(lambda=1)")
    prior = d.fit([])
    assert prior.mean == approx({"mu": 0, "sigma": 1}, abs=1e-9)
    assert prior.variance == approx({"mu": 2 / 3, "sigma": 1}, rel=1e-8)
    assert prior.marginal("sigma").pdf(0.1) == approx(np.exp(-0.1), rel=1e-9)
    draws = prior.rvs(2000, 1)
    assert stats.kstest(draws["mu"] / draws["sigma"], stats.uniform(-1, 2).cdf).pvalue > 1e-4


def test_a_spike_at_zero_is_kept_beside_its_slab():
    mixture = sd.Family("(exp(-(1000*x)^2/2)*1000 + exp(-x^2/2))/(2*sqrt(2*pi))", support="real")
    for data in ([2.0], [2.7, 1.7, 2.4, 3.2]):
        n, mean = len(data), np.mean(data)
        variances = np.array([1e-6, 1])
        weights = stats.norm(0, np.sqrt(variances + 1 / n)).pdf(mean)
        expected = np.average(mean * variances / (variances + 1 / n), weights=weights)
        assert inferred(F.normal(sigma=1), mu=mixture).fit(data).mean["mu"] == approx(
            expected, rel=1e-10
        )


def test_a_distant_mode_is_not_dropped():
    squared = F.normal(mu="t^2", sigma=1, params={"t": "real"})
    posterior = inferred(squared, t="normal").fit([1e6], mu_0=3, sigma_0=1e3)
    assert posterior.mean["t"] == approx(1000 * np.tanh(3e-3), rel=1e-6)


def test_a_needle_of_a_few_hundred_floats_against_an_end():
    shifted = sd.Family("exp(t - x)", support="[t, oo)", params={"t": "real"})
    posterior = inferred(shifted, t="normal").fit(
        1e8 + np.linspace(0, 5, 10**5), mu_0=1e8, sigma_0=2
    )
    assert posterior.variance["t"] == approx(1e-10, rel=1e-8, abs=0)
    assert posterior.mean["t"] == approx(1e8 - 1e-5, rel=2e-16)


def test_a_pole_at_one():
    exact, found = both_ways(inferred(F.bernoulli, p="beta"), [1, 1], alpha_0=6, beta_0=0.05)
    assert summary(found, 0) == approx(summary(exact, 0), rel=1e-7)


def test_a_posterior_that_rises_for_ever_is_improper():
    logit = sd.Family("exp(eta*x)/(1 + exp(eta))", support="0..1", params={"eta": "real"})
    with pytest.raises(sd.NoSolutionError, match="improper"):
        inferred(logit, eta="exp(30*eta)/(1 + eta^2)").fit([0, 1])


def test_everything_pickles():
    d = inferred(F.cauchy(gamma=1), mu="normal(mu=1, sigma=5)")
    posterior = d.fit(CLUSTERS)
    again, *laws = pickle.loads(pickle.dumps([d, posterior.marginal(), posterior.predictive]))
    assert again.fit(CLUSTERS).mean == posterior.mean
    assert [law.cdf(1) for law in laws] == [
        posterior.marginal().cdf(1),
        posterior.predictive.cdf(1),
    ]


def test_an_ordinary_posterior_needs_no_mpmath(monkeypatch):
    d = inferred(F.weibull, shape="gamma(alpha=2, beta=1)", scale="gamma(alpha=2, beta=1)")
    data = stats.weibull_min(1.7, 0, 3).rvs(100, random_state=np.random.default_rng(100))
    monkeypatch.delattr(Levels, "_precise")
    assert d.fit(data).mean == approx({"shape": 1.7, "scale": 3}, rel=0.2)


def test_a_predictive_mean_that_a_far_tail_makes_infinite():
    d = inferred(F.weibull, shape="gamma(alpha=2, beta=1)", scale="gamma(alpha=2, beta=1)")
    predictive = d.fit([0.5, 3, 1.2, 2.2, 1.9]).predictive  # Γ(1 + 1/shape) outgrows every power
    assert (predictive.mean(), predictive.var()) == (inf, inf)


LINKED = {
    "exp(m*x)/(factorial(x)*(exp(exp(m)) - 1))": (
        "1..oo",
        lambda m: m - np.log(np.expm1(np.exp(m))),
    ),
    "1/((1 + exp(x - m))*log(1 + exp(m)))": (
        "positive",
        lambda m: -np.logaddexp(0, 1 - m) - np.log(np.logaddexp(0, m)),
    ),
}


def linked(density, prior):
    family = sd.Family(density, support=LINKED[density][0], params={"m": "real"})
    return sd.derive_posterior(family, {"m": prior}).fit([1, 1, 1])


@pytest.mark.parametrize("density", LINKED)
@pytest.mark.parametrize(
    ("prior", "law"),
    [("normal(mu=0, sigma=3)", stats.norm(0, 3)), ("laplace(mu=0, b=3)", stats.laplace(0, 3))],
)
def test_a_normaliser_may_underflow_far_from_the_mass(density, prior, law):
    def mass(count, power=0):
        def term(m):
            return m**power * np.exp(count * LINKED[density][1](m)) * law.pdf(m)

        return sum(
            integrate.quad(term, *ends)[0]
            for ends in ((-150, 0), (0, 6 if "fact" in density else 150))
        )

    fit = linked(density, prior)
    assert fit.mean["m"] == pytest.approx(mass(3, 1) / mass(3), rel=1e-8)
    assert fit.predictive.pdf(1) == pytest.approx(mass(4) / mass(3), rel=1e-8)


@pytest.mark.parametrize("density", LINKED)
def test_a_plateau_under_a_heavy_prior_has_no_mean_although_the_formula_underflows(density):
    assert linked(density, "cauchy(mu=0, gamma=3)").mean["m"] == -np.inf
