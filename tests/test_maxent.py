"""Maximum entropy, against SciPy's families and against densities integrated in mpmath."""

import pickle
from dataclasses import replace
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from conftest import python
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from typer.testing import CliRunner

import symdens as sd
from symdens.cli import app
from symdens.record.steps import Meets, Partition

mp = mpmath.mp.clone()
mp.dps = 40
COVARIANCE = {"x": "mu", "(x - mu)*transpose(x - mu)": "Sigma"}


def log_density(law, x):
    return law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x)


def assert_is(fit, law, rtol=1e-9):
    x = law.ppf([0.01, 0.3, 0.6, 0.99])
    assert_allclose(fit.logpdf(x), log_density(law, x), rtol=rtol, atol=rtol)
    assert_allclose(fit.cdf(x), law.cdf(x), rtol=1e-8)


@cache
def moments_of(support, count):
    return sd.derive_maxent(support, [f"x^{k + 1}" for k in range(count)])


@cache
def gaussian():
    return sd.derive_maxent("real", {"x": "mu", "(x - mu)^2": "v"})


def test_the_interval_gives_the_uniform_as_the_notes_have_it():
    d = sd.derive_maxent("[x1, x2]")
    assert "p(x) = exp(λ − 1)" in str(d) and "p(x) = 1/(x₂ − x₁)" in str(d)
    assert d.check("density", "exp(lambda - 1)").status == "proved"
    assert d.check("density", "1/(x2 + x1)").status == "refuted"


# fmt: off
CLOSED = [
    ("[a, b]", {}, {}, {"a": -1, "b": 3}, "uniform", stats.uniform(-1, 4)),
    ("1..n", {}, {}, {"n": 7}, None, stats.randint(1, 8)),
    ("[a, oo)", {"x": "m"}, {}, {"a": 2, "m": 5}, "exponential", stats.expon(2, 3)),
    ("real", {"x": "m", "x^2": "s"}, {}, {"m": 3, "s": 13}, "normal", stats.norm(3, 2)),
    ("real", {"x": 0, "x^2": 4, "(x + 1)^2": 5}, {}, {}, "normal", stats.norm(0, 2)),
    ("positive", {"x^2": 4}, {}, {}, "half_normal", stats.halfnorm(0, 2)),
    ("real", {"abs(x - c)": "b"}, {}, {"c": 1, "b": 2}, "laplace", stats.laplace(1, 2)),
    ("real", {"x": "c", "abs(x - c)": "b"}, {}, {"c": 1, "b": 2}, "laplace", stats.laplace(1, 2)),
    ("1..6", {"x": 3.5}, {}, {}, None, stats.randint(1, 7)),
    ("[0, 2*m]", {"x": "m"}, {}, {"m": 3}, "uniform", stats.uniform(0, 6)),
    ("real", {"(2*x - 2)^4": 64}, {}, {}, "generalised_normal", stats.gennorm(4, 1, 2)),
    ("real", {"sqrt(abs(x))": 4}, {}, {}, "generalised_normal", stats.gennorm(0.5, 0, 4)),
    ("real", {"abs(x)^p": "m"}, {"params": {"p": "positive"}}, {"p": 3, "m": 9},
     "generalised_normal", stats.gennorm(3, 0, 3)),
    ("positive", {"log(x)": 1, "log(x)^2": 1.25}, {}, {}, "lognormal", stats.lognorm(0.5, 0, np.e)),
    ("[2, oo)", {"log(x)": "log(2) + 1/3"}, {}, {}, "pareto", stats.pareto(3, 0, 2)),
    ("unit", {"log(x)": -0.25}, {}, {}, "beta", stats.beta(4, 1)),
    ("1..oo", {"x": "m"}, {}, {"m": 4}, "geometric", stats.geom(0.25)),
    ("0..oo", {"x": 3}, {"base": "1/factorial(x)"}, {}, "poisson", stats.poisson(3)),
    ("real", {"x": 2}, {"base": sd.families.normal(mu=0, sigma=3)}, {}, "normal", stats.norm(2, 3)),
]
# fmt: on


@pytest.mark.parametrize(("support", "given", "options", "constants", "name", "law"), CLOSED)
def test_a_closed_form_is_scipys_family(support, given, options, constants, name, law):
    d = sd.derive_maxent(support, given, **options)
    assert d.closed_form and (d.distribution and d.distribution.family) == name
    assert_is(fit := d.fit(**constants), law, 1e-13)
    assert fit.entropy() == pytest.approx(law.entropy(), rel=1e-9)
    assert (verification := d.verify()).ok, str(verification)


def beta_means(a, b):
    total = special.psi(a + b)
    return {"log(x)": special.psi(a) - total, "log(1 - x)": special.psi(b) - total}


RATIO = special.i1(4) / special.i0(4)
# fmt: off
NUMERICAL = [
    ("positive", {"x": 5e9, "log(x)": special.psi(5) + np.log(1e9)}, stats.gamma(5, 0, 1e9)),
    ("unit", beta_means(0.4, 0.7), stats.beta(0.4, 0.7)),
    ("(-pi, pi]", {"cos(x)": RATIO, "sin(x)": 0}, stats.vonmises(4)),
    ("real", {"log(1 + x^2/0.2)": special.psi(0.6) - special.psi(0.1)}, stats.t(0.2)),
    ("real", {"x": np.euler_gamma, "exp(-x)": 1}, stats.gumbel_r()),
    ("[0, 1]", {"x": 0.375, "(x - 0.375)^2": 1e-10}, stats.norm(0.375, 1e-5)),
    ("1..oo", {"log(x)": float(-mp.zeta(2.5, derivative=1) / mp.zeta(2.5))}, stats.zipf(2.5)),
    ("integer", {"abs(x)": 1 / np.sinh(0.3)}, stats.dlaplace(0.3)),
    ("0..1000000000", {"x": 10}, stats.geom(1 / 11, -1)),
]
# fmt: on


@pytest.mark.parametrize(("support", "given", "law"), NUMERICAL)
def test_a_numerical_solution_is_scipys_family(support, given, law):
    d = sd.derive_maxent(support, given)
    assert not d.closed_form and len(d.equations) == len(given)
    assert_is(d.fit(), law)
    assert (verification := d.verify()).ok, str(verification)


def test_jaynes_die_has_the_root_of_its_equation():
    faces = np.arange(1, 7)
    rate = optimize.brentq(lambda t: special.softmax(t * faces) @ faces - 4.5, 0, 1, xtol=1e-15)
    fit = sd.derive_maxent("1..6", {"x": 4.5}).fit()
    assert_allclose(fit.pdf(faces), special.softmax(rate * faces), rtol=1e-11)


@pytest.mark.parametrize(
    ("support", "count", "level", "lo", "hi"),
    [
        ("[1000, 1001]", 4, lambda x: 20 * (x - 1000.5) ** 3 - 9 * (x - 1000) ** 4, 1000, 1001),
        ("[-1, 1]", 8, lambda x: x + x**7 - 3 * x**8 - 40 * (x * x - 0.25) ** 2, -1, 1),
        ("real", 8, lambda x: x**3 / 5 - x * x + x**6 / 3 - x**8 / 20, -4, 4),
        ("real", 4, lambda x: x / 10 - (x * x - 25) ** 2, -7, 7),
        ("real", 4, lambda x: -((x - 100) ** 4) - (x - 100) ** 2, 96, 104),
    ],
)
def test_a_density_is_found_from_its_moments(support, count, level, lo, hi):
    points, weights = np.polynomial.legendre.leggauss(400)
    nodes = [lo + (hi - lo) * (mp.mpf(each) + 1) / 2 for each in points]
    masses = [mp.exp(level(x)) * w * (hi - lo) / 2 for x, w in zip(nodes, weights, strict=True)]
    total, powers = mp.fsum(masses), range(1, count + 1)
    means = {f"x^{k}": str(mp.fdot(masses, [x**k for x in nodes]) / total) for k in powers}
    fit = sd.derive_maxent(support, means).fit()
    x = fit.ppf([0.02, 0.4, 0.9])
    expected = [float(level(mp.mpf(each)) - mp.log(total)) for each in x]
    assert_allclose(fit.logpdf(x), expected, rtol=0, atol=1e-9)


def test_a_far_peak_of_little_mass_carries_the_kurtosis():
    d = sd.derive_maxent("real", {"x": 0, "x^2": 1, "x^3": 0.1, "x^4": 5})
    fit, x = d.fit(), np.linspace(-20, 200, 20_001)
    found = [np.trapezoid(fit.pdf(x) * x**k, x) for k in range(5)]
    assert_allclose(found, [1, 0, 1, 0.1, 5], rtol=1e-9, atol=1e-10)
    assert fit.peaks[-1] > 50 and d.verify().ok


@pytest.mark.parametrize(("count", "offset"), [(4, 0), (4, 1e4), (6, 0), (8, 0), (8, 30)])
def test_a_fit_to_data_has_their_moments(count, offset):
    rng = np.random.default_rng(count)
    x = rng.normal(size=500) * 0.4 + rng.choice([-1, 0.3, 2], 500) + offset
    fit, grid = moments_of("real", count).fit(x), np.linspace(-150, 150, 600_001)
    for k in range(count + 1):
        found = np.trapezoid(fit.pdf(grid + offset) * grid**k, grid)
        assert found == pytest.approx(np.mean((x - offset) ** k), rel=1e-8)


def test_data_supply_a_mean_that_a_later_feature_mentions():
    x = 1e9 + np.random.default_rng(0).normal(size=1000)
    params = gaussian().fit(x).params
    assert params == pytest.approx({"mu": x.mean(), "sigma": x.std()}, rel=1e-9)


@pytest.mark.parametrize("data", [[], [1, np.nan], [1, -2]])
def test_bad_data_are_refused(data):
    with pytest.raises(sd.DataError):
        moments_of("positive", 2).fit(data)


@pytest.mark.parametrize(
    ("kind", "support", "given"),
    [
        ("contradictory", "real", {"x": 2, "x^2": 3}),
        ("contradictory", "1..6", {"x": 6.5}),
        ("contradictory", "1..6", {"x": 3.5, "x^2": 12.3}),
        ("contradictory", "[0, 1]", {"x": 1}),
        ("contradictory", "[0, 1]", {"x": 0.5, "x^2": 0.25}),
        ("contradictory", "positive", {"x": 1, "log(x)": 0.1}),
        ("contradictory", "real", {"cos(x)": 1.5}),
        ("contradictory", "[0, 1]", {"sin(x)^2": 0.3, "cos(x)^2": 0.6}),
        ("unbounded", "real", {}),
        ("unbounded", "real", {"x": 1}),
        ("unbounded", "positive", {"log(x)": 1}),
        ("unbounded", "real", {"exp(x)": 1}),
        ("not attained", "positive", {"x": 1, "x^2": 2.0001}),
        ("not attained", "real", {"x": 0, "x^2": 1, "x^3": 0.5}),
        ("not attained", "real", {"x": 0, "x^2": 1, "x^3": 0, "x^4": 4}),
        ("not attained", "0..oo", {"x": 1, "x^2": 5}),
        ("not attained", "[1, oo)", {"x": 10, "log(x)": 0.5}),
    ],
)
def test_no_solution_says_which_kind(kind, support, given):
    with pytest.raises(sd.NoSolutionError) as caught:
        sd.derive_maxent(support, given)
    assert pickle.loads(pickle.dumps(caught.value)).kind == kind


def test_a_constraint_that_is_just_met_needs_no_multiplier():
    assert_is(moments_of("positive", 2).fit(m_1=1, m_2=2), stats.expon())
    assert_is(moments_of("real", 3).fit(m_1=0, m_2=1, m_3=0), stats.norm())


def test_integers_may_be_left_without_mass():
    fit = sd.derive_maxent("1..6", {"x": 3.5, "x^2": 12.5}).fit()
    assert_allclose(fit.pdf(range(1, 7)), [0, 0, 0.5, 0.5, 0, 0], atol=1e-10)
    assert sd.derive_maxent("0..oo", {"x": 0}).fit().pdf(0) == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("raw", [False, True])
def test_a_mean_and_a_covariance_give_the_multivariate_normal(raw):
    d = sd.derive_maxent("real^l", {"x": "mu", "x*transpose(x)": "Sigma"} if raw else COVARIANCE)
    x = np.random.default_rng(0).normal(size=(50, 4)) + 2
    mean, cov = x.mean(0), np.cov(x.T, bias=True)
    law = stats.multivariate_normal(mean, cov)
    for fit in d.fit(x), d.fit(mu=mean, Sigma=cov + raw * np.outer(mean, mean)):
        assert_allclose(fit.logpdf(x), law.logpdf(x), rtol=1e-12)
        assert pickle.loads(pickle.dumps(fit)).entropy() == pytest.approx(law.entropy(), rel=1e-12)
    assert d.verify().ok
    assert d.check("entropy", "log(det(Sigma))/2").status == "refuted"
    with pytest.raises(sd.NoSolutionError, match="positive definite"):
        d.fit(mu=[0, 0], Sigma=[[1, 2], [2, 1]])


@pytest.mark.parametrize(
    ("name", "claim", "status"),
    [
        ("entropy", "log(2*pi*exp(1)*v)/2", "proved"),
        ("entropy", "log(2*pi*v)/2 + 1/2 + 1e-15", "refuted"),
        ("density", "exp(-(x - mu)^2/v)/sqrt(pi*v)", "refuted"),
        ("entropy", "log(2*pi*Min(v, 30))/2 + 1/2", "refuted"),
        ("lambda_2", "1/(2*v)", "refuted"),
    ],
)
def test_a_claim_is_judged(name, claim, status):
    assert gaussian().check(name, claim).status == status


@pytest.mark.parametrize(
    ("kind", "field"), [(Partition, "log_mass"), (Meets, "density"), (Meets, "entropy")]
)
def test_an_error_in_a_step_is_found(kind, field):
    def planted(claim):
        if not isinstance(claim, kind) or getattr(claim, field) is None:
            return claim
        return replace(claim, **{field: getattr(claim, field) * (1 + sp.Rational(1, 10**12))})

    d = sd.derive_maxent("positive", {"x": "m"})
    steps = tuple(replace(step, claims=tuple(map(planted, step.claims))) for step in d.steps)
    assert "refuted" in str(sd.MaxentDerivation(replace(d.record, steps=steps), d.source).verify())


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("9/2}", "4.500001}", "fit"),
        ("return [x]", "return [x + x*x/10**6]", "fit"),
        ("lambda_1*x - 1", "lambda_1*x - 1 + x*x/100", "step 4"),
        ("lambda_1*x - 1", "lambda_1*x - 1 + x*x/100", "rvs"),
    ],
)
def test_an_error_in_the_generated_code_is_found(old, new, found):
    d = sd.derive_maxent("1..6", {"x": 4.5})
    assert old in d.source
    verdicts = sd.MaxentDerivation(d.record, d.source.replace(old, new)).verify().verdicts
    assert not verdicts[found].ok


def test_a_small_multiplier_is_judged_by_its_own_size():
    assert sd.derive_maxent("positive", {"x": "1e40"}).check("lambda_1", 0).status == "refuted"


@pytest.mark.parametrize(
    ("given", "base", "feature", "measure"),
    [
        ({"x": 2}, "(x > 0)/factorial(x)", lambda x: x, lambda x: (x > 0) / special.factorial(x)),
        ({"x": 3}, "1 + 5*(x == 0)", lambda x: x, lambda x: 1 + 5 * (x == 0)),
        ({"x + (x == 0)": 3}, None, lambda x: x + (x == 0), np.ones_like),
        ({"(-1)^x": 0.3}, "0.9^x", lambda x: (-1.0) ** x, lambda x: 0.9**x),
    ],
)
def test_each_integer_counts(given, base, feature, measure):
    x, (mean,) = np.arange(400.0), given.values()

    def masses(rate):
        return (terms := measure(x) * np.exp(rate * feature(x))) / terms.sum()

    rate = optimize.brentq(lambda t: masses(t) @ feature(x) - mean, -3, 1, xtol=1e-15)
    fit = sd.derive_maxent("0..oo", given, base=base).fit()
    assert_allclose(fit.pdf(x[:20]), masses(rate)[:20], rtol=1e-9)


def test_a_narrow_peak_of_the_base_is_seen():
    d = sd.derive_maxent("real", {"x": 20}, base="exp(-x^2/200) + 100*exp(-(x - 70)^2/0.002)")
    centres, variances = np.array([0, 70]), np.array([100, 0.001])

    def mean(t):  # each part is a Gaussian, which the multiplier moves
        weights = [1, 100] * np.sqrt(variances) * np.exp(t * centres + t * t * variances / 2)
        return np.average(centres + t * variances, weights=weights)

    rate = optimize.brentq(lambda t: mean(t) - 20, 0, 0.1, xtol=1e-16)
    assert d.fit().multipliers[1] == pytest.approx(rate, rel=1e-9) and d.verify().ok


def test_data_leave_a_stated_mean_as_it_is():
    data = [1, 2, 3, 4, 10]
    fit = sd.derive_maxent("real", {"x": 0, "x^2": "s"}).fit(data)
    assert fit.params == pytest.approx({"mu": 0, "sigma": 26**0.5})
    assert sd.derive_maxent("1..10", {"x": 5.5}).fit(data).mean() == pytest.approx(4)
    with pytest.raises(sd.DataError, match="one constant"):
        sd.derive_maxent("real", {"x": "m", "(x - m)^2": "m"}).fit(data)


def test_a_fit_pickles():
    fit = moments_of("[1000, 1001]", 4).fit(1000 + np.random.default_rng(0).beta(2, 3, 100))
    assert pickle.loads(pickle.dumps(fit)).logpdf(1000.4) == pytest.approx(fit.logpdf(1000.4))


@pytest.mark.parametrize(
    ("support", "given", "message"),
    [
        ("real", {"x": "x + 1"}, "free of x"),
        ("real", {"log(x)": 1}, "not a finite real number"),
        ("real", {"x +": 1}, "Feature 1"),
        ("real", [f"x^{k}" for k in range(25)], "at most 24"),
        ("real", {"y": 1}, "does not depend on x"),
        ("real^l", {"x": "mu"}, "second moments"),
    ],
)
def test_a_bad_problem_is_refused(support, given, message):
    with pytest.raises(sd.ModelError, match=message):
        sd.derive_maxent(support, given)


def test_the_command_writes_a_package_that_stands_alone(tmp_path):
    options = ["--constraint", "x", "--constraint", "Piecewise((1, x >= 2), (0, True))=0.5"]
    arguments = ["derive", "maxent", "positive", *options, "--out", str(tmp_path / "p")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    code = "from p import custom_maxent as m; import sys; print(m.fit(m_1=3).cdf(2), *sys.modules)"
    share, *modules = python("-c", code, cwd=tmp_path).stdout.split()
    assert float(share) == pytest.approx(0.5, rel=1e-9) and "sympy" not in modules
    assert python("-m", "pytest", "-q", "p", cwd=tmp_path).returncode == 0
