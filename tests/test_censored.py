"""Censored and truncated observations, against SciPy's distribution functions and by hand."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from conftest import float_peak
from matplotlib.figure import Figure
from pytest import approx
from scipy import optimize, stats

import symdens as sd
from symdens.record.steps import Survival

BURR = sd.Family(
    "a*b*x^(a - 1)/(1 + x^a)^(b + 1)", support="positive", params={"a": "positive", "b": "positive"}
)
PEERS = {
    "exponential": (lambda rate: stats.expon(scale=1 / rate), [0.5]),
    "weibull": (lambda k, s: stats.weibull_min(k, scale=s), [1.4, 300]),
    "normal": (stats.norm, [50, 3]),
    "gamma": (lambda a, b: stats.gamma(a, scale=1 / b), [0.6, 2]),
    "beta": (stats.beta, [2, 0.7]),
    "student_t": (lambda m, s, nu: stats.t(nu, m, s), [1, 2, 2]),
    "poisson": (stats.poisson, [6]),
    "geometric": (lambda p: stats.geom(p, loc=-1), [0.15]),
    BURR: (stats.burr12, [2, 3]),
}


@cache
def censored(family, *known):
    return sd.derive_ml(family, known, censored=True)


def assert_matches(fit, peer, lo, hi, first=-np.inf, weights=1):
    def loglik(**point):
        law = peer(*point.values())
        exact = getattr(law, "logpmf", None) or law.logpdf
        mass = np.where(
            lo == hi, np.exp(exact(np.where(lo == hi, hi, law.median()))), law.sf(lo) - law.sf(hi)
        )
        return np.sum(weights * (np.log(mass) - law.logsf(first)))

    best, cov = float_peak(loglik, fit.params)
    assert fit.params == approx(best, rel=1e-7) and fit.cov == approx(cov, rel=1e-3, abs=1e-7)
    assert fit.loglik == approx(loglik(**fit.params), rel=1e-10)


@pytest.mark.parametrize("family", PEERS, ids=lambda each: getattr(each, "name", each))
def test_censoring_on_the_right(family):
    (peer, truth), rng = PEERS[family], np.random.default_rng(2)
    x, limits = peer(*truth).rvs(150, rng), peer(*truth).ppf(rng.uniform(0.3, 1, 150))
    seen, mask, w = np.minimum(x, limits), x > limits, rng.random(150)
    fit = censored(family).fit(seen, right_censored=mask, weights=w)
    assert_matches(fit, peer, seen, np.where(mask, np.inf, seen), weights=w)


@pytest.mark.parametrize("family", PEERS, ids=lambda each: getattr(each, "name", each))
def test_censoring_of_every_kind_with_late_entry(family):
    (peer, truth), rng = PEERS[family], np.random.default_rng(3)
    law = peer(*truth)
    cut, a, b, c = law.ppf([0.05, 0.25, 0.5, 0.9])
    x = law.rvs(300, rng)
    entry = np.where(np.arange(300) % 2, cut - 0.5 * isinstance(cut, int), -np.inf)
    x, entry = x[x >= entry], entry[x >= entry]
    left, within, right = x <= a, (x > a) & (x <= b), x > c
    seen = np.select([left | within, right], [a, c], x)
    options = {"left_censored": left, "right_censored": right, "truncated": (entry, None)}
    fit = censored(family).fit(seen, interval_end=np.where(within, b, np.nan), **options)
    first = entry - hasattr(law, "logpmf")
    lo, hi = np.where(left, first, seen), np.select([within, right], [b, np.inf], seen)
    assert_matches(fit, peer, lo, hi, first)


def test_the_exponential_rate_is_events_over_total_time():
    d = censored("exponential")
    assert d.closed_form and d.check("lambda", "sum(event)/sum(x)").status == "proved"
    verdict = d.check("lambda", "N/sum(x)")
    assert verdict.status == "refuted" and any("+" in x for x in verdict.counterexample.data)
    fit = d.fit([2, 3, 5, 0], right_censored=[0, 1, 0, 1])
    assert (fit.params, fit.status) == (approx({"lambda": 0.2}), "global")
    assert fit.stderr["lambda"] == approx(0.2 / np.sqrt(2)) and d.fit([2, 3]).params == {
        "lambda": 0.4
    }


def test_the_picture_has_the_kaplan_meier_estimate():
    x, mask = np.array([1, 2, 2, 5, 8, 13.0]), np.array([0, 1, 0, 0, 1, 0], bool)
    axes = censored("gamma").fit(x, right_censored=mask).plot(ax=Figure().subplots())
    expected = stats.ecdf(stats.CensoredData.right_censored(x, mask)).sf.probabilities
    assert axes.lines[0].get_ydata()[1:] == approx(expected)


def test_a_value_far_in_the_tail_keeps_its_weight():
    x, mask = np.append(np.linspace(1, 2, 500), 1e4), np.arange(501) == 500
    for options in ({"right_censored": mask}, {"interval_end": np.where(mask, np.inf, x)}):
        fit = censored("gamma", "alpha").fit(x, alpha=1, **options)
        assert fit.params["beta"] == approx(500 / x.sum(), rel=1e-11)


@pytest.mark.parametrize("width", [2.0**-30, 2.0**-54])
def test_a_narrow_interval_is_a_point(width):
    d, options = censored("exponential"), {"interval_end": [0.25 + width, 1, 2]}
    assert d.fit([0.25, 1, 2], **options).params["lambda"] == approx(
        3 / (3.25 + width / 2), rel=1e-12
    )
    assert d.module.loglik([0.25, 1, 2], lambda_=1, **options) == approx(np.log(width) - 3.25)


def test_a_tail_at_a_moving_end_keeps_its_mass():
    module, law = censored("generalised_pareto").module, stats.genpareto(-0.1)
    found = module.loglik([9.9, 1], right_censored=[1, 0], sigma=1, xi=-0.1)
    assert found == approx(law.logsf(9.9) + law.logpdf(1), rel=1e-11)


def test_a_group_that_says_nothing_harms_no_other():
    fits = censored("weibull").fit([0, 0, 1, 3, 0], right_censored=[1, 1, 0, 0, 1], by=[*"abbba"])
    assert fits.status.tolist() == ["no_data", "best_found"] and fits.n.tolist() == [0, 2]


def test_a_threshold_has_its_interior_maximum():
    family = sd.Family(
        "k/s*((x - c)/s)^(k - 1)*exp(-((x - c)/s)^k)",
        support="x > c",
        params={"k": "positive", "c": "real", "s": "positive"},
    )
    y = stats.weibull_min(3, 1, 4).ppf((np.arange(60) + 0.5) / 60)
    seen, mask = np.minimum(y, y[41]), y > y[41]
    fit = censored(family).fit(seen, right_censored=mask)
    assert fit.status == "local"
    assert_matches(fit, stats.weibull_min, seen, np.where(mask, np.inf, seen))


def test_a_mass_too_small_for_floats_ends_no_interval():
    fit = censored("normal").fit([1, 2, 3, 5, 8], truncated=(0.5, None))
    assert np.isnan(fit.profile("mu", -1e5))


def test_a_fit_by_quadrature_pickles():
    fit = censored("gamma").fit([1, 2, 3, 5, 8], right_censored=[0, 0, 1, 0, 0])
    assert pickle.loads(pickle.dumps(fit)).profile("alpha", 2) == fit.profile("alpha", 2)


def test_many_observations_in_odd_units():
    rng = np.random.default_rng(0)
    x, limits = rng.weibull(2, (2, 5000)) * 1e-60
    seen, mask = np.minimum(x, limits), x > limits
    by_formulas = censored("weibull").fit(seen, right_censored=mask)
    by_quadrature = censored("weibull").fit(seen, interval_end=np.where(mask, np.inf, seen))
    assert by_quadrature.params == approx(by_formulas.params, rel=1e-11)
    assert by_quadrature.loglik == approx(by_formulas.loglik, rel=1e-12)
    for name, ends in by_formulas.interval().items():
        assert by_quadrature.interval()[name] == approx(ends, rel=1e-7)


def test_a_profile_interval_by_quadrature():
    x, mask = np.array([1, 2, 3, 5, 8, 13.0]), np.array([0, 1, 0, 0, 1, 0], bool)
    fit = censored("gamma").fit(x, right_censored=mask)

    def profile(a):
        def depth(u):
            law = stats.gamma(a, scale=np.exp(u))
            return -law.logpdf(x[~mask]).sum() - law.logsf(x[mask]).sum()

        return -optimize.minimize_scalar(depth).fun

    for end in fit.interval()["alpha"]:
        assert 2 * (fit.loglik - profile(end)) == approx(stats.chi2(1).ppf(0.95), rel=1e-6)
        assert fit.profile("alpha", end) == approx(profile(end), rel=1e-8)


@pytest.mark.parametrize("family", ["weibull", "gamma"])
def test_censored_groups(family):
    x = np.random.default_rng(0).gamma(2, size=(3, 25))
    mask = (x > 3) | (np.arange(3) == 1)[:, None]
    fits = censored(family).fit(x, right_censored=mask, axis=1)
    alone = censored(family).fit(x[2], right_censored=mask[2])
    assert fits.status[1] == "no_maximum" and fits.loglik[2] == approx(alone.loglik)
    assert [v[2] for v in fits.params.values()] == approx([*alone.params.values()], rel=1e-10)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"right_censored": [1, 1, 1]}, sd.NoSolutionError, "no maximum"),
        ({"right_censored": [0, 2, 0]}, sd.DataError, r"right_censored\[1\] is 2"),
        ({"right_censored": [0, 1]}, sd.DataError, "one entry for each"),
        ({"right_censored": [0, 1, 0], "left_censored": [0, 1, 0]}, sd.DataError, "two ways"),
        ({"interval_end": [2, 1, None]}, sd.DataError, r"interval_end\[1\] is 1"),
        ({"truncated": (1.5, None)}, sd.DataError, r"data\[0\] is 1, but that is outside"),
        ({"truncated": ([0, 0, 0, 0], None)}, sd.DataError, "one entry for each"),
        ({"truncated": 3}, sd.DataError, "a pair"),
    ],
)
@pytest.mark.parametrize("family", ["weibull", "gamma"])
def test_faults_are_named(family, options, error, words):
    with pytest.raises(error, match=words):
        censored(family).fit([1, 2, 4], **options)


@pytest.mark.parametrize("family", ["laplace", "pareto", "multivariate_normal"])
def test_an_unknown_that_no_derivative_finds_is_refused(family):
    with pytest.raises(sd.ModelError, match=r"known|vectors"):
        censored(family)


def test_a_written_estimator_passes_its_own_tests(tmp_path):
    assert censored("rayleigh").write(tmp_path / "made").name == "rayleigh_censored.py"
    run = [sys.executable, "-m", "pytest", "-q", "made"]
    assert subprocess.run(run, cwd=tmp_path, capture_output=True).returncode == 0


def test_planted_errors_are_caught():
    d = censored("exponential")
    steps = [
        replace(s, claims=(Survival(1 - s.claims[0].formula),)) if i == 1 else s
        for i, s in enumerate(d.steps)
    ]
    assert "-1/lambda_**2" in d.source and "mean_event/mean_x" in d.source
    source = d.source.replace("[-1/lambda_**2]", "[-1.01/lambda_**2]").replace(
        "mean_event/mean_x", "1/mean_x"
    )
    verdicts = sd.PointDerivation(replace(d.record, steps=tuple(steps)), source).verify().verdicts
    assert {verdicts[name].status for name in ("step 2", "fit", "regions", "recovery")} == {
        "refuted"
    }


@pytest.mark.parametrize(
    ("family", "support", "first", "last"),
    [("normal", "[48, 55]", 48, 55), ("gamma", "(0, 1]", 0, 1), ("poisson", "3..oo", 2, np.inf)],
)
def test_a_truncated_family_is_a_family(family, support, first, last):
    peer, truth = PEERS[family]
    x = peer(*truth).rvs(200, np.random.default_rng(0))
    x = x[(x > first) & (x <= last)]

    def loglik(**point):
        law = peer(*point.values())
        exact = getattr(law, "logpmf", None) or law.logpdf
        return exact(x).sum() - len(x) * np.log(law.cdf(last) - law.cdf(first))

    fit = sd.derive_ml(sd.truncated(family, support)).fit(x)
    assert fit.params == approx(float_peak(loglik, fit.params)[0], rel=1e-7)
    ends = (first + (family == "poisson"), last)
    assert censored(family).fit(x, truncated=ends).params == approx(fit.params, rel=1e-9)


@pytest.mark.parametrize(
    ("family", "support", "words"),
    [
        ("student_t", "[0, 1]", "censored=True"),
        ("poisson", "[0, 4]", "1..oo"),
        ("gamma", "[-2, -1]", "Widen"),
    ],
)
def test_what_cannot_be_truncated_says_what_can(family, support, words):
    with pytest.raises(sd.ModelError, match=words):
        sd.truncated(family, support)


def test_no_term_divides_by_the_event():
    density = "a*r*exp(-r*x)*(1 - exp(-r*x))^(a - 1)"
    family = sd.Family(density, support="positive", params=dict.fromkeys("ar", "positive"))
    x, censored = np.array([1, 2, 3, 5, 8, 13]), np.arange(6) == 3
    a, _, _, scale = stats.exponweib.fit(
        stats.CensoredData.right_censored(x, censored), f1=1, floc=0
    )
    fit = sd.derive_ml(family, censored=True).fit(x, right_censored=censored)
    assert fit.params == pytest.approx({"a": a, "r": 1 / scale}, rel=1e-3)
