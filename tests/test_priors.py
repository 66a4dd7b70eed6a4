"""Reading priors, and building them from the likelihood."""

import numpy as np
import pytest
import sympy as sp
from conftest import by_quadrature, inferred, summary
from pytest import approx
from scipy import special, stats

import symdens as sd

F = sd.families
DATA = [0.5, 1.5, 4.0, 2.0]


@pytest.mark.parametrize(
    ("family", "known", "expected"),
    [
        ("poisson", [], "1/sqrt(t)"),
        ("binomial", ["n"], "1/sqrt(t*(1 - t))"),
        ("geometric", [], "1/(t*sqrt(1 - t))"),
        ("normal", [], "1/u**2"),
        ("normal", ["mu"], "1/t"),
        ("cauchy", ["gamma"], "1"),
        ("logistic", [], "1/u**2"),
        ("gamma", [], "sqrt(t*polygamma(1, t) - 1)/u"),
        ("weibull", [], "1/u"),
        ("lindley", [], "sqrt(2/t**2 - 1/(1 + t)**2)"),
        ("inverse_gaussian", [], "1/sqrt(t**3*u)"),
    ],
)
def test_jeffreys_priors_are_the_textbooks(family, known, expected):
    prior = sd.derive_map(family, "jeffreys", known).record.prior
    ratio = prior.density / sp.sympify(expected).subs(dict(zip("tu", prior.unknowns, strict=False)))
    first, second = (
        ratio.subs(dict(zip(prior.unknowns, p, strict=False))) for p in ((0.3, 2), (0.7, 5))
    )
    assert float(first) == approx(float(second))


@pytest.mark.parametrize(
    ("family", "known", "named"),
    [
        ("poisson", [], "lambda ~ gamma"),
        ("binomial", ["n"], "p ~ beta"),
        ("rayleigh", [], "sigma**2 ~ inverse_gamma"),
        ("lognormal", ["sigma"], "mu ~ normal"),
        ("weibull", ["shape"], "scale**shape ~ inverse_gamma"),
        ("pareto", ["x_m"], "alpha ~ gamma"),
        ("von_mises", ["kappa"], "mu ~ von_mises"),
        ("inverse_gaussian", ["lambda"], "1/mu ~ normal"),
        ("laplace", ["mu"], "b ~ inverse_gamma"),
    ],
)
def test_the_constructed_prior_is_closed_under_updating(family, known, named):
    d = sd.derive_posterior(family, known=known)
    assert str(d.distributions["posterior"]).startswith(named)
    constants = dict.fromkeys(d.constants, 1) | dict.fromkeys(set(known) & {"n"}, 3)
    first = d.fit([1, 3], **constants)
    carried = {name.replace("_N", "_0"): value for name, value in first.params.items()}
    assert d.fit([2], **constants | carried).params == approx(first.update([2]).params)


def test_a_conjugate_prior_outside_the_catalogue_is_normalised_by_quadrature():
    d = sd.derive_posterior(F.gamma(beta=1))

    def kernel(c, a):
        return c.exp(2 * (a - 1) / 4) / c.gamma(a) ** 2

    def density(c, x, a):
        return x ** (a - 1) * c.exp(-x) / c.gamma(a)

    cuts = [0, 1, 3, 10, 60]
    expected = by_quadrature(kernel, density, DATA, cuts, 1)
    expected[2] -= by_quadrature(kernel, density, [], cuts, 1)[2]
    assert summary(d.fit(DATA, n_0=2, mean_log_x_0=0.25), 1) == approx(expected, rel=1e-10)


def test_the_reference_prior_gives_students_interval():
    posterior = inferred(F.normal, mu="flat", sigma="1/sigma").fit(DATA)
    assert posterior.interval()["mu"] == approx(stats.ttest_1samp(DATA, 0).confidence_interval())
    with pytest.raises(sd.NoSolutionError, match="prior is improper, so the data have no evidence"):
        _ = posterior.log_evidence


def test_a_proper_prior_that_is_not_normalised_has_evidence():
    posterior = inferred(F.bernoulli, p="jeffreys").fit([1, 0, 0])
    assert posterior.log_evidence == approx(special.betaln(1.5, 2.5) - np.log(np.pi))


@pytest.mark.parametrize(
    ("family", "prior", "data"),
    [
        (F.poisson, {"lambda": "1/lambda"}, [0, 0]),
        (F.poisson, {"lambda": "jeffreys"}, []),
        (F.normal, {"mu": "flat", "sigma": "1/sigma"}, [2]),
        (F.normal, {"mu": "flat", "sigma": "1/sigma"}, [2, 2, 2]),
        (
            F.negative_binomial(p="r/(r + 2)", params={"r": "positive"}),
            {"r": "flat"},
            [0, 9, 0, 14, 0, 0] * 30,
        ),
        (F.cauchy(mu=0), {"gamma": "flat"}, [1]),
        (F.gamma, {"alpha": "jeffreys", "beta": "jeffreys"}, [1.2]),
    ],
)
def test_an_improper_posterior_raises(family, prior, data):
    with pytest.raises(sd.NoSolutionError, match="posterior is improper"):
        inferred(family, **prior).fit(data)


def test_a_prior_beyond_the_domain_is_cut_and_renormalised():
    d = inferred(F.exponential, **{"lambda": "normal(mu=1/2, sigma=1)"})
    assert "restricted" in str(d)
    expected = by_quadrature(
        lambda c, t: c.npdf(t, 0.5) / c.ncdf(0.5),
        lambda c, x, t: t * c.exp(-t * x),
        DATA,
        [0, 1, 3, 15],
        1,
    )
    assert summary(d.fit(DATA), 1) == approx(expected, rel=1e-10)


def test_a_prior_is_the_same_however_it_is_spelled():
    spellings = [
        F.gamma(alpha=2, beta=3),
        sd.Family("9*r*exp(-3*r)", support="positive", variable="r"),
        " Gamma( beta = 3, alpha=2 ) ",
        "lambda*exp(-3*lambda)",
    ]
    for prior in spellings:
        posterior = sd.derive_posterior("exponential", prior).fit(DATA)
        assert posterior.mean["lambda"] == approx(6 / 11)
        assert posterior.log_evidence == approx(np.log(9 * 120 / 11**6))


@pytest.mark.parametrize(
    ("family", "prior", "message"),
    [
        ("normal", {"mu": F.normal}, "itself called mu"),
        ("normal", {"nu": "flat"}, "no such parameter. It has: mu, sigma"),
        ("normal", {}, "it is empty"),
        ("normal", "gamma", "Say which it is for"),
        ("normal", {"mu": 3.5}, "Give a Family"),
        ("normal", {"mu": "nromal"}, "Did you mean 'normal'"),
        ("normal", {"mu": "mu"}, "negative"),
        ("normal", {"mu": sd.Family("exp(-x^2)", support="real")}, "prior of mu: .* mass"),
        (
            "normal",
            {"mu": "normal(mu=sigma)", "sigma": "gamma(alpha=2, beta=exp(mu))"},
            "each other",
        ),
        ("poisson", {"lambda": sd.Family("exp(x)", support="negative")}, "do not overlap"),
        ("cauchy", {"gamma": "gamma"}, "both a family of the catalogue and a parameter"),
        ("gamma", {"alpha": "normal(mu=beta)", "beta": "lomax"}, "cut off depends on beta"),
        ("poisson", "gamma(2, 3)", r"as in 'gamma\(alpha=..., beta=...\)'"),
        ("poisson", "lambda^a", "give a Family with params"),
        ("binomial", {"n": "gamma"}, "n is an integer"),
        ("cauchy", "conjugate", "no conjugate prior"),
        ("skew_normal", "jeffreys", "No formula was found for the Fisher information"),
    ],
)
def test_a_faulty_prior_is_refused(family, prior, message):
    with pytest.raises(sd.ModelError, match=message):
        sd.derive_posterior(family, prior)


def test_a_priors_name_stays_text():
    page = sd.derive_map("poisson", F.gamma(name="<b>*$x$*")).to_markdown()
    assert "<b>" not in page and "$x$*" not in page


def test_names_that_are_made_up_merge_with_no_others():
    assert sd.derive_map(F.normal(sigma="sigma_0"), {"mu": "normal"}).constants == (
        "sigma_0",
        "mu_0",
        "sigma2_0",
    )
    assert len(sd.derive_map("gamma", {"alpha": "gamma", "beta": "conjugate"}).constants) == 4
    assert len(sd.derive_map("weibull", {"shape": "gamma", "scale": "gamma"}).constants) == 4
    assert sd.derive_map(F.gamma(beta="n_0"), known="n_0").constants == (
        "n_0",
        "n2_0",
        "mean_log_x_0",
    )


def test_a_condition_of_the_likelihood_cuts_the_prior_too():
    d = inferred(F.uniform, a="normal(mu=0, sigma=1)")
    assert d.fit([], b=0).log_evidence == approx(0, abs=1e-12)
    expected = by_quadrature(
        lambda c, a: 2 * c.npdf(a), lambda c, x, a: -1 / a, [-1], [-np.inf, -2, -1], -1
    )
    assert summary(d.fit([-1], b=0), -1) == approx(expected, rel=1e-10)
