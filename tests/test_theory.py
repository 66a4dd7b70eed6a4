"""Information, bounds and biases, against hand calculation, SciPy's quadrature and simulation."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy import integrate, special, stats

import symdens as sd
from symdens.families.cumulative import cdf_of
from symdens.record.steps import Asymptotic, N

FAMILIES = {
    "variance": sd.families.normal(sigma="sqrt(v)"),
    "top": sd.Family("1/b", support="[0, b]", params={"b": "positive"}),
    "cut": sd.Family("exp(-(x - m)^2/2)/sqrt(2*pi)", support="real", params={"m": "positive"}),
    "delay": sd.Family("exp(a - x)", support="[a, oo)", params={"a": "real"}),
    "power": sd.Family("a*x^(a - 1)", support="unit", params={"a": "positive"}),
    "mixture": sd.Family(
        "w*exp(-x) + (1 - w)*3*exp(-3*x)", support="positive", params={"w": "unit"}
    ),
    "secant": sd.Family(
        "1/(pi*s*cosh((x - m)/s))", support="real", params={"m": "real", "s": "positive"}
    ),
}


@cache
def ml(name):
    return sd.derive_ml(FAMILIES.get(name, name))


def value(e, **values):
    return float(e.subs({s: values[s.name.replace("lambda", "rate")] for s in e.free_symbols}))


@pytest.mark.parametrize(
    ("name", "result", "by_hand"),
    [
        ("exponential", "fisher.lambda.lambda", "1/rate**2"),
        ("exponential", "bound.lambda", "rate**2/n"),
        ("exponential", "bias.lambda", "rate/n"),
        ("exponential", "exact_bias.lambda", "rate/(n - 1)"),
        ("variance", "exact_bias.v", "v*(n - 1)/n - v"),
        ("variance", "exact_bias.mu", "0"),
        ("variance", "covariance.v.v", "2*v**2/n"),
        ("normal", "bias.sigma", "-3*sigma/(4*n)"),
        ("normal", "exact_bias.sigma", "sigma*(sqrt(2/n)*gamma(n/2)/gamma((n - 1)/2) - 1)"),
        ("bernoulli", "fisher.p.p", "1/(p*(1 - p))"),
        ("geometric", "bias.p", "p*(1 - p)/n"),
        ("gamma", "fisher.beta.alpha", "-1/b"),
        ("weibull", "fisher.shape.shape", "((1 - EulerGamma)**2 + pi**2/6)/k**2"),
        ("cauchy", "fisher.mu.mu", "1/(2*g**2)"),
        ("laplace", "fisher.mu.mu", "1/b**2"),
        ("power", "exact_bias.a", "a/(n - 1)"),
        ("top", "exact_bias.b", "-b/(n + 1)"),
        ("delay", "exact_bias.a", "1/n"),
        ("uniform", "exact_bias.a", "(b - a)/(n + 1)"),
    ],
)
def test_formulas_agree_with_hand_calculation(name, result, by_hand):
    at = {"rate": 1.7, "n": 9, "v": 2.5, "sigma": 1.3, "p": 0.3}
    at |= {"b": 2.2, "a": 0.6, "g": 0.8, "k": 1.4}
    expected = float(sp.sympify(by_hand).subs(at))
    assert value(ml(name).results[result], **at, N=9, beta=2.2, gamma=0.8, shape=1.4) == approx(
        expected
    )


def test_the_weibull_shape_has_the_bias_of_the_gumbel_cumulants():
    expected = 18 * (np.pi**2 - 2 * special.zeta(3)) / np.pi**4
    assert ml("weibull").theory.module.bias(1, shape=1, scale=3)["shape"] == approx(expected)


def test_the_theory_waits_until_it_is_asked_for():
    d = sd.derive_ml("poisson")
    assert list(d.results) == ["lambda"] and "theory" not in vars(d)
    with pytest.raises(KeyError):
        d.results["rate"]


def test_quadrature_gives_what_has_no_formula():
    theory, w = ml("mixture").theory, 0.3

    def moment(n):
        def term(x):
            slope = np.exp(-x) - 3 * np.exp(-3 * x)
            return slope**n / (3 * np.exp(-3 * x) + w * slope) ** (n - 1)

        return integrate.quad(term, 0, 80, epsabs=0, epsrel=1e-12)[0]

    assert not theory.closed_form
    assert theory.module.fisher(w=w)[0, 0] == approx(moment(2), rel=1e-10)
    assert value(theory.results["fisher.w.w"], w=w) == approx(moment(2), rel=1e-10)
    assert theory.module.bias(1, w=w)["w"] == approx(0, abs=1e-10)  # the density is linear in w


@pytest.mark.parametrize(("m", "s"), [(0, 1), (1e9, 1e-3), (-3e150, 1e140)])
def test_quadrature_holds_in_any_units(m, s):
    information = ml("secant").theory.module.fisher(m=m, s=s) * s * s
    assert information == approx(np.diag([1 / 2, np.pi**2 / 8]), rel=1e-10, abs=1e-11)


def test_a_nearly_singular_information_keeps_its_digits():
    variance = ml("gamma").theory.module.covariance(1, alpha=1e12, beta=1)[0, 0]
    assert variance == approx(2e24, rel=1e-11)  # 2α² + O(α)


def test_the_correction_removes_most_of_the_bias():
    d, draws = ml("gamma"), stats.gamma(2).rvs((300, 15), np.random.default_rng(0))
    plain, corrected = np.transpose(
        [(d.fit(x).params["alpha"], d.theory.fit(x)["alpha"]) for x in draws]
    )
    assert plain.mean() > 2.3 and abs(corrected.mean() - 2) < 0.15
    a = plain[0]
    first, second = special.polygamma([1, 2], a)
    bias = (a * first - a * a * second - 2) / (2 * 15 * (a * first - 1) ** 2)
    assert corrected[0] == approx(a - bias, rel=1e-12)


def test_an_irregular_family_says_so():
    d = ml("top")
    assert "not regular: its support moves with b" in str(d.theory)
    for ask in (lambda: d.results["fisher.b.b"], lambda: d.check("bound.b", "b^2/N")):
        with pytest.raises(sd.ModelError, match="not regular"):
            ask()
    with pytest.raises(sd.NoSolutionError, match="not regular"):
        d.theory.module.fisher(b=1)
    assert d.theory.fit([1, 2, 4]) == {"b": 5}


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (lambda: ml("laplace").results["bias.mu"], sd.ModelError, "kink"),
        (lambda: ml("erlang").results["fisher.k.k"], sd.ModelError, "whole number k"),
        (lambda: ml("gamma").results["exact_bias.alpha"], sd.ModelError, "No sampling"),
        (lambda: ml("gamma").results["fisher.alpha"], sd.ModelError, "no result called"),
        (lambda: sd.derive_map("poisson").theory, sd.ModelError, "maximum likelihood"),
        (lambda: ml("bernoulli").theory.module.fisher(p=0), sd.NoSolutionError, "not finite"),
        (lambda: ml("cut").results["exact_bias.m"], sd.ModelError, "No sampling"),
        (
            lambda: ml("exponential").theory.module.corrected(ml("poisson").fit([1])),
            sd.DataError,
            "one maximum-likelihood fit",
        ),
        (lambda: ml("bernoulli").theory.fit([0, 0]), sd.DataError, "edge"),
        (lambda: ml("gamma").theory.fit([1, 2]), sd.NoSolutionError, "too few"),
        (lambda: ml("power").theory.module.exact_bias(1, a=2), sd.NoSolutionError, "not finite"),
    ],
)
def test_what_does_not_exist_is_an_error(ask, error, words):
    with pytest.raises(error, match=words):
        ask()


@pytest.mark.parametrize(
    ("name", "result", "claim", "status"),
    [
        ("exponential", "fisher.lambda.lambda", "lambda^(-2)", "proved"),
        ("exponential", "fisher.lambda.lambda", "N/lambda^2", "refuted"),
        ("exponential", "bias.lambda", "lambda/(N - 1)", "refuted"),
        ("exponential", "covariance.lambda.lambda", "lambda^2/N*(1 + 1e-15)", "refuted"),
        ("power", "exact_bias.a", "a*N/(N - 1) - a", "proved"),
        ("top", "exact_bias.b", "-b/N", "refuted"),
        ("mixture", "bias.w", "0", "checked"),
        ("mixture", "fisher.w.w", "1/(w*(1 - w))", "refuted"),
    ],
)
def test_claims_are_judged(name, result, claim, status):
    assert ml(name).check(result, claim).status == status


def planted(theory, name, change):
    def step(each):
        claims = [
            Asymptotic(name, change(c.value)) if getattr(c, "name", "") == name else c
            for c in each.claims
        ]
        return replace(each, claims=tuple(claims))

    record = replace(theory.record, steps=tuple(map(step, theory.steps)))
    return sd.TheoryDerivation(record, theory.source, theory.estimator)


@pytest.mark.parametrize(
    ("family", "name", "change"),
    [
        ("power", "score.a", lambda e: -e),
        ("power", "bias.a", lambda e: e * (1 + sp.Rational(1, 10**6))),
        ("power", "exact_bias.a", lambda e: e.subs(N, N + 1)),
        ("top", "exact_bias.b", lambda e: e.subs(N, 2 * N - 2)),
    ],
)
def test_a_planted_error_is_caught(family, name, change):
    verdicts = planted(ml(family).theory, name, change).verify().steps.values()
    assert [v.status for v in verdicts].count("refuted") == 1


def test_simulation_catches_a_wrong_bias_in_the_code():
    theory = ml("power").theory
    assert "a/N" in theory.source
    wrong = sd.TheoryDerivation(
        theory.record, theory.source.replace("a/N", "-a/N"), theory.estimator
    )
    code = wrong.verify().code
    assert code["bias"].status == code["simulation"].status == "refuted"


def test_the_written_package_corrects_a_fit(tmp_path):
    assert ml("mixture").theory.write(tmp_path / "made").name == "custom_theory.py"
    run = [sys.executable, "-m", "pytest", "-q", "made/test_custom_theory.py"]
    assert subprocess.run(run, cwd=tmp_path, capture_output=True).returncode == 0
    assert (tmp_path / "made" / "custom_ml.py").exists()


def test_a_geometric_series_gives_a_cdf():
    family = sd.Family("p*(1 - p)^(x - 1)", support="1..oo", params={"p": "unit"})
    assert value(cdf_of(family), p=0.3, x=4) == approx(stats.geom.cdf(4, 0.3))


def test_it_pickles():
    assert pickle.loads(pickle.dumps(ml("exponential").theory)).fit([1, 3]) == {"lambda": 0.25}


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("weibull", stats.weibull_min(2, scale=3)),
        ("log_logistic", stats.fisk(3, scale=2)),
        ("gamma", stats.gamma(2, scale=1 / 3)),
        ("inverse_gamma", stats.invgamma(2, scale=3)),
        ("lognormal", stats.lognorm(3, scale=np.exp(2))),
        ("gumbel", stats.gumbel_r(2, 3)),
        ("lomax", stats.lomax(2, scale=3)),
    ],
)
def test_a_cdf_is_derived_from_the_density_alone(name, peer):
    family = sd.families.get(name)
    cdf = cdf_of(family.with_density(family.density))
    at = dict(zip(family.symbols.values(), (2, 3), strict=True)) | {family.variable: 1.5}
    assert float(cdf.subs(at)) == approx(peer.cdf(1.5), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "result", "claim", "last"),
    [
        ("normal", "sigma", "sqrt(sum((x - mean(x))^2)/(N - 1))", "claimed/right = √(N/(N − 1))"),
        ("variance", "v", "mean(x^2)", "claimed − right = x̄²"),
        ("exponential", "lambda", "-N/sum(x)", "claimed/right = −1"),
        ("normal", "mu", "median(x)", "right = x̄"),
        ("gamma", "alpha", "mean(x)", "mean(ln x) + ln α − ln x̄ − ψ(α) = 0"),
        ("exponential", "fisher", "N/lambda^2", "claimed/right = N"),
    ],
)
def test_a_refutation_sets_the_formulas_side_by_side(name, result, claim, last):
    verdict = ml(name).check(result, claim)
    assert verdict.formulas[0].startswith("claimed = ") and last in verdict.formulas[1:]
    assert last in str(verdict)
