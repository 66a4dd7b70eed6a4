"""Recognised posteriors, against textbook updates in SciPy and against mpmath's quadrature."""

import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from conftest import by_quadrature, inferred, summary
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, pi
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

import symdens as sd
from symdens.families.recognise import recognise
from symdens.model.space import members, signs_of
from symdens.model.weighing import log_density

F = sd.families
BY_VARIANCE, BY_PRECISION = F.normal(sigma="sqrt(v)"), F.normal(sigma="1/sqrt(tau)")
UNIFORM = F.uniform(a=0, b="theta", params={"theta": "positive"})
NIG = {"mu": "normal(mu=mu_0, sigma=sqrt(v/kappa_0))", "v": "inverse_gamma"}
AB = {"alpha_0": 2.5, "beta_0": 1.5}
COUNTS, TIMES = [3, 0, 4, 1, 2], [0.5, 1.5, 4.0, 2.0]  # N = 5 and 4; they sum to 10 and 8

# fmt: off
TABLE = {  # family, prior, data, constants, posterior, predictive, and their names
    "normal mean": (
        F.normal, {"mu": "normal"}, TIMES, {"sigma": 2, "mu_0": 4, "sigma_0": 1},
        stats.norm(3, 0.5**0.5), stats.norm(3, 4.5**0.5), "normal", "normal"),
    "normal variance": (
        BY_VARIANCE, {"v": "inverse_gamma"}, TIMES, {"mu": 2, **AB},
        stats.invgamma(4.5, 0, 4.75), stats.t(9, 2, (4.75 / 4.5) ** 0.5),
        "inverse_gamma", "student_t"),
    "normal precision": (
        BY_PRECISION, {"tau": "gamma"}, TIMES, {"mu": 2, **AB},
        stats.gamma(4.5, 0, 1 / 4.75), stats.t(9, 2, (4.75 / 4.5) ** 0.5), "gamma", "student_t"),
    "poisson": (
        F.poisson, {"lambda": "gamma"}, COUNTS, AB,
        stats.gamma(12.5, 0, 1 / 6.5), stats.nbinom(12.5, 6.5 / 7.5), "gamma", "negative_binomial"),
    "exponential": (
        F.exponential, {"lambda": "gamma"}, TIMES, AB,
        stats.gamma(6.5, 0, 1 / 9.5), stats.lomax(6.5, 0, 9.5), "gamma", "lomax"),
    "gamma rate": (
        F.gamma, {"beta": "gamma"}, TIMES, {"alpha": 3, **AB},
        stats.gamma(14.5, 0, 1 / 9.5), stats.betaprime(3, 14.5, 0, 9.5), "gamma", "beta_prime"),
    "bernoulli": (
        F.bernoulli, {"p": "beta"}, [1, 0, 0], AB,
        stats.beta(3.5, 3.5), stats.bernoulli(0.5), "beta", "bernoulli"),
    "binomial": (
        F.binomial, {"p": "beta"}, COUNTS, {"n": 6, **AB},
        stats.beta(12.5, 21.5), stats.betabinom(6, 12.5, 21.5), "beta", "beta_binomial"),
    "geometric": (
        F.geometric, {"p": "beta"}, COUNTS, AB,
        stats.beta(7.5, 11.5), stats.betanbinom(1, 7.5, 11.5), "beta", "beta_geometric"),
    "negative binomial": (
        F.negative_binomial, {"p": "beta"}, COUNTS, {"r": 3, **AB},
        stats.beta(17.5, 11.5), stats.betanbinom(3, 17.5, 11.5), "beta", None),
}
# fmt: on


@pytest.mark.parametrize("name", TABLE)
def test_the_standard_table(name):
    family, prior, data, constants, law, predictive, *names = TABLE[name]
    d = inferred(family, **prior)
    found = [d.distributions.get(key) for key in ("posterior", "predictive")]
    assert d.closed_form and [each and each.family for each in found] == names
    posterior, (unknown,) = d.fit(data, **constants), prior
    assert [posterior.mean[unknown], posterior.variance[unknown]] == approx(law.stats(), rel=1e-13)
    assert posterior.interval(0.9)[unknown] == approx(law.interval(0.9), rel=1e-10)
    assert posterior.logpdf(**{unknown: law.mean()}) == approx(law.logpdf(law.mean()), rel=1e-11)
    ours = posterior.predictive
    density = getattr(predictive, "pmf", None) or predictive.pdf
    assert_allclose(ours.pdf(data), density(data), rtol=1e-12)
    assert_allclose(ours.cdf(data), predictive.cdf(data), rtol=1e-10)
    assert [ours.mean(), ours.var()] == approx(predictive.stats(), rel=1e-12)


@pytest.mark.parametrize("name", TABLE)
def test_the_evidence_is_the_product_of_successive_predictives(name):
    family, prior, data, constants, *_ = TABLE[name]
    posterior, total = inferred(family, **prior).fit([], **constants), 0
    for x in data:
        total += posterior.predictive.logpdf(x)
        posterior = posterior.update([x])
    assert posterior.log_evidence == approx(total, rel=1e-12)


def own(density, support, name, domain, prior, prior_support=None):
    family = sd.Family(density, support=support, params={name: domain})
    return family, {name: sd.Family(prior, support=prior_support or domain, variable=name)}


# fmt: off
DISGUISED = {  # the pair, what is recognised, the same in mpmath, data, and where to cut
    "sigma, not its square": (
        own("sqrt(2/pi)*x^2/a^3*exp(-x^2/(2*a^2))", "positive", "a", "positive",
            "8*exp(-2/a^2)/a^5"), "a**2 ~ inverse_gamma",
        lambda c, a: 8 * c.exp(-2 / a**2) / a**5,
        lambda c, x, a: c.sqrt(2 / c.pi) * x**2 / a**3 * c.exp(-x**2 / (2 * a**2)),
        TIMES, [0, 1, 2, 5, inf]),
    "a log rate": (
        own("exp(eta*x - exp(eta))/factorial(x)", "0..oo", "eta", "real", "exp(2*eta - exp(eta))"),
        "exp(eta) ~ gamma", lambda c, e: c.exp(2 * e - c.exp(e)),
        lambda c, x, e: c.exp(e * x - c.exp(e)) / c.factorial(x), COUNTS, [-20, -1, 0.5, 2, 5]),
    "odds": (
        own("w^x/(1 + w)", "0..1", "w", "positive", "20*w/(1 + w)^6"), "w ~ beta_prime",
        lambda c, w: 20 * w / (1 + w) ** 6, lambda c, x, w: w**x / (1 + w),
        [1, 0, 0, 1], [0, 0.5, 2, inf]),
    "a truncated gamma": (
        own("r*exp(-r*x)", "positive", "r", "positive", "1/2", "[1, 3]"), "r ~ gamma",
        lambda c, r: 0.5, lambda c, x, r: r * c.exp(-r * x), TIMES, [1, 2, 3]),
    "a truncated beta": (
        own("p^x*(1 - p)^(1 - x)", "0..1", "p", "unit", "2", "(1/2, 1)"), "p ~ beta",
        lambda c, p: 2, lambda c, x, p: p**x * (1 - p) ** (1 - x), [1, 0, 0], [0.5, 0.7, 1]),
    "a moving support": (
        own("3*x^2/t^3", "[0, t]", "t", "positive", "2/t^3", "[1, oo)"), "t ~ pareto",
        lambda c, t: 2 / t**3, lambda c, x, t: 3 * x**2 / t**3, TIMES, [4, 5, 9, inf]),
    "a shift": (
        own("exp(m - x)", "[m, oo)", "m", "real", "exp(m - 3)", "(-oo, 3]"), "~ exponential",
        lambda c, m: c.exp(m - 3), lambda c, x, m: c.exp(m - x), TIMES, [-inf, -1, 0, 0.5]),
    "a rising exponential, truncated": (
        own("2*exp(2*(m - x))", "[m, oo)", "m", "real", "exp(-m)", "positive"), "~ exponential",
        lambda c, m: c.exp(-m), lambda c, x, m: 2 * c.exp(2 * (m - x)), TIMES, [0, 0.2, 0.5]),
    "another turn of the circle": (
        own("exp(2*cos(x - m))/(2*pi*besseli(0, 2))", "[0, 2*pi)", "m", "(-pi, pi]",
            "exp(cos(m - 5))/(2*pi*besseli(0, 1))", "[0, 2*pi)"), "m ~ von_mises",
        lambda c, m: c.exp(c.cos(m - 5)) / (2 * c.pi * c.besseli(0, 1)),
        lambda c, x, m: c.exp(2 * c.cos(x - m)) / (2 * c.pi * c.besseli(0, 2)),
        [5.5, 6.1, 0.2], [0, 2, 4, 2 * pi]),
    "an inverse Gaussian prior": (
        own("exp(-x/s)/s", "positive", "s", "positive", "exp(-(s - 1)^2/(2*s))/sqrt(2*pi*s^3)"),
        "s ~ generalised_inverse_gaussian",
        lambda c, s: c.exp(-((s - 1) ** 2) / (2 * s)) / c.sqrt(2 * c.pi * s**3),
        lambda c, x, s: c.exp(-x / s) / s, TIMES, [0, 1, 3, 10, inf]),
}
# fmt: on


@pytest.mark.parametrize("name", DISGUISED)
def test_pairs_that_are_conjugate_in_disguise(name):
    (family, prior), recognised, *functions, data, cuts = DISGUISED[name]
    d = inferred(family, **prior)
    assert recognised in str(d.distributions["posterior"])
    assert d.distributions["posterior"].truncated == ("truncated" in name)
    expected = by_quadrature(*functions, data, cuts, data[1])
    assert summary(d.fit(data), data[1]) == approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", [name for name in F.names() if not F.get(name).has_arrays])
def test_a_member_of_the_catalogue_is_recognised_rightly_or_not_at_all(name):
    family = F.get(name)
    member = next(members(family))
    kernel, signs = log_density(family).xreplace(member) + 3, signs_of(family)
    match = recognise(kernel, family.variable, family.support.subs(member), signs)
    tied = ("skew_normal", "logistic", "rice", "lindley", "gompertz", "log_logistic", "kumaraswamy")
    assert match or name in tied or family.support.rules
    if match and match.log_mass is not None:
        point = {
            family.variable: sp.Rational(family.support.subs(member).contains(sp.S.Half) is True, 2)
            or 1
        }
        assert float(match.log_mass) == approx(3, rel=1e-12)
        assert float((match.density - family.density.xreplace(member)).subs(point)) == approx(
            0, abs=1e-14
        )


def test_the_lecture_notes_posterior_and_its_misprinted_predictive():
    noisy = F.normal(mu="theta", sigma="s")
    d = inferred(noisy, theta=F.normal(mu="theta_0", sigma="s_0"))
    assert d.check("theta_N", "(N*s_0^2*mean(x) + s^2*theta_0)/(N*s_0^2 + s^2)").status == "proved"
    assert d.check("s_N", "sqrt(s^2*s_0^2/(N*s_0^2 + s^2))").status == "proved"
    assert d.check("predictive.variance", "s^2 + s_N^2").status == "proved"
    found = d.check("predictive.variance", "s^2 + s^2*s_N^2/(s_N^2 + s^2)").counterexample
    s2, s02, n = (
        float(found.constants["s"]) ** 2,
        float(found.constants["s_0"]) ** 2,
        len(found.data),
    )
    assert float(found.actual) == approx(s2 + s2 * s02 / (n * s02 + s2))


@pytest.mark.parametrize("precision", [False, True])
def test_normal_inverse_gamma_and_normal_gamma(precision):
    name = "tau" if precision else "v"
    d = (
        inferred(BY_PRECISION, mu="normal(mu=mu_0, sigma=1/sqrt(kappa_0*tau))", tau="gamma")
        if precision
        else inferred(BY_VARIANCE, **NIG)
    )
    posterior = d.fit(TIMES, mu_0=-1, kappa_0=2, **AB)
    m, k, a, b = 1, 6, 4.5, 1.5 + 6.5 / 2 + 2 * 4 * 9 / (2 * 6)
    assert posterior.params == approx({"mu_N": m, "kappa_N": k, "alpha_N": a, "beta_N": b})
    laws = {
        "mu": stats.t(2 * a, m, np.sqrt(b / (a * k))),
        name: stats.gamma(a, 0, 1 / b) if precision else stats.invgamma(a, 0, b),
    }
    draws = posterior.rvs(20_000, 1)
    for key, law in laws.items():
        assert [posterior.mean[key], posterior.variance[key]] == approx(law.stats(), rel=1e-12)
        assert posterior.interval()[key] == approx(law.interval(0.95), rel=1e-10)
        assert stats.kstest(draws[key], law.cdf).pvalue > 1e-4
    variance = 1 / draws[name] if precision else draws[name]
    assert stats.kstest((draws["mu"] - m) / np.sqrt(variance / k), "norm").pvalue > 1e-4
    joint = laws[name].logpdf(2) + stats.norm(m, np.sqrt((0.5 if precision else 2) / k)).logpdf(0)
    assert posterior.logpdf(mu=[0, 0], **{name: [2, -1]}) == approx([joint, -inf])
    predictive = stats.t(2 * a, m, np.sqrt(b * (k + 1) / (a * k)))
    assert_allclose(posterior.predictive.pdf(TIMES), predictive.pdf(TIMES), rtol=1e-12)
    assert d.distributions["posterior.mu"].family == "student_t"


def exact_nig(data, mu_0):
    """β_N in rational arithmetic, for κ₀ = 2."""
    x = [Fraction(each) for each in data]
    n, mean = len(x), sum(x) / len(x)
    return float(
        Fraction(3, 2) + sum((v - mean) ** 2 for v in x) / 2 + n * (mean - mu_0) ** 2 / (2 + n)
    )


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    st.sampled_from([0, 10**8, -(10**12)]),
    st.lists(st.integers(0, 200), max_size=4),
    st.integers(0, 99),
)
def test_updates_in_any_pieces_equal_one_fit_at_any_offset(offset, cuts, seed):
    data = offset + np.random.default_rng(seed).normal(size=200)
    d, constants = inferred(BY_VARIANCE, **NIG), {"mu_0": offset, "kappa_0": 2, **AB}
    whole, pieces = d.fit(data, **constants), d.fit([], **constants)
    for piece in np.split(data, sorted(cuts)):
        pieces = pieces.update(piece)
    assert pieces.n == 200 and pieces.params["beta_N"] == approx(exact_nig(data, offset), rel=1e-14)
    assert pieces.variance == approx(whole.variance, rel=1e-13)
    assert pieces.log_evidence == approx(whole.log_evidence, rel=1e-13)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_results_follow_the_units(unit):
    d = inferred(F.normal, mu="normal")
    plain = d.fit(TIMES, sigma=2, mu_0=4, sigma_0=1)
    scaled = d.fit(np.multiply(TIMES, unit), sigma=2 * unit, mu_0=4 * unit, sigma_0=unit)
    assert scaled.mean["mu"] == approx(3 * unit, rel=1e-13, abs=0)
    assert scaled.log_evidence == approx(plain.log_evidence - 4 * np.log(unit), rel=1e-13)
    assert np.divide(scaled.interval()["mu"], unit) == approx(plain.interval()["mu"], rel=1e-10)


def test_the_evidence_keeps_its_digits_for_huge_counts():
    from conftest import mp

    data = [10**12 + k for k in (0, 10**6, -(10**6))]
    total, (a, b) = sum(data), (10**12, 1)
    expected = (
        mp.loggamma(a + total) - mp.loggamma(a) - (a + total) * mp.log(b + 3)
        - sum(mp.loggamma(x + 1) for x in data)
    )  # fmt: skip
    posterior = inferred(F.poisson, **{"lambda": "gamma"}).fit(data, alpha_0=a, beta_0=b)
    assert posterior.log_evidence == approx(float(expected), rel=1e-12)


def test_with_no_data_the_posterior_is_the_prior():
    posterior = inferred(UNIFORM, theta="pareto").fit([], alpha_0=3, x_m_0=2)
    assert (posterior.n, posterior.log_evidence) == (0, approx(0, abs=1e-15))
    assert posterior.interval()["theta"] == approx(stats.pareto(3, 0, 2).interval(0.95))
    assert posterior.update([5]).params == {"x_m_N": 5, "alpha_N": 4}


def test_a_moment_that_diverges_is_infinite():
    d = inferred(UNIFORM, theta="pareto")
    one, two = (d.fit(data, alpha_0=1, x_m_0=2) for data in ([], [1]))
    assert (one.mean["theta"], two.mean["theta"], two.variance["theta"]) == (inf, 4, inf)
    assert (one.predictive.mean(), two.predictive.var()) == (inf, inf)


def test_a_conjugate_fit_copies_and_keeps_no_data():
    d, data = inferred(BY_VARIANCE, **NIG), np.random.default_rng(0).normal(1e8, 1, 10**6)
    d.fit(data[:9], mu_0=1e8, kappa_0=2, **AB)
    tracemalloc.start()
    posterior = d.fit(data, mu_0=1e8, kappa_0=2, **AB)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * data.nbytes and len(pickle.dumps(posterior)) < 20_000
    assert pickle.loads(pickle.dumps(posterior)).update([1e8]).mean == posterior.update([1e8]).mean


def test_a_bessel_function_of_high_order_does_not_overflow():
    d = inferred(F.exponential(**{"lambda": "1/s"}), s="generalised_inverse_gaussian")
    posterior = d.fit(np.full(2000, 1e-3), p_0=1, a_0=1e-9, b_0=2)
    nearly = stats.invgamma(1999, 0, 3)  # as a₀ → 0
    assert posterior.interval()["s"] == approx(nearly.interval(0.95), rel=1e-9)


def test_faulty_data_and_arguments_are_named():
    d, constants = inferred(F.normal, mu="normal"), {"sigma": 2, "mu_0": 4, "sigma_0": 1}
    posterior = d.fit(TIMES, **constants)
    for call, message in [
        (lambda: posterior.update([1, np.nan]), r"data\[1\] is missing"),
        (lambda: d.fit([inf], **constants), r"data\[0\] is inf"),
        (lambda: d.fit(TIMES, sigma=2, mu_0=4), "sigma_0 has no value"),
        (lambda: d.fit(TIMES, sigma=2, mu_0=4, sigma_0=0), "the prior needs sigma_0 > 0"),
        (lambda: posterior.interval(95), "between 0 and 1"),
        (lambda: posterior.marginal("sigma"), "one of the unknowns: mu"),
        (lambda: posterior.logpdf(theta=1), "by name: mu"),
    ]:
        with pytest.raises(sd.SymdensError, match=message):
            call()


def test_a_bessel_function_of_high_order_and_argument():
    d = inferred(F.exponential(**{"lambda": "1/s"}), s="generalised_inverse_gaussian")
    posterior = d.fit(np.full(1500, 4.5), p_0=0.5, a_0=80, b_0=10)
    s = np.linspace(3, 5.5, 2001)
    logs = -1500.5 * np.log(s) - 40 * s - 6755 / s
    assert posterior.mean["s"] == approx(
        np.average(s, weights=np.exp(logs - logs.max())), rel=1e-12
    )


def test_a_mean_of_means_is_no_mean_where_the_tails_are_too_heavy():
    prior = inferred(BY_VARIANCE, **NIG).fit([], mu_0=3, kappa_0=1, alpha_0=0.4, beta_0=1)
    assert np.isnan([prior.mean["mu"], prior.predictive.mean()]).all()
    assert prior.update([3]).mean["mu"] == 3


def test_a_logit_keeps_its_far_tail():
    family = sd.Family("exp(eta*x)/(1 + exp(eta))", support="0..1", params={"eta": "real"})
    posterior = inferred(family, eta="conjugate").fit([0, 0], alpha_0=0.03, beta_0=1)
    assert posterior.interval()["eta"] == approx(special.logit(stats.beta(0.03, 3).interval(0.95)))


def test_three_conjugate_unknowns():
    density = "Piecewise((w*a*exp(-a*x), x > 0), ((1 - w)*b*exp(b*x), True))"
    domains = {"w": "unit", "a": "positive", "b": "positive"}
    d = sd.derive_posterior(sd.Family(density, support="real", params=domains))
    posterior = d.fit([1, 2, -3, 0.5], **dict.fromkeys(d.constants, 2))
    assert posterior.mean == approx({"w": 5 / 8, "a": 5 / 5.5, "b": 3 / 5})
    assert stats.kstest(posterior.rvs(2000, 1)["b"], stats.gamma(3, 0, 1 / 5).cdf).pvalue > 1e-4
    with pytest.raises(sd.SymdensError, match="at most two unknowns"):
        d.check("posterior.mean.w", "alpha_N/(alpha_N + beta_N)")
