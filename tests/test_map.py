"""The mode of the posterior, against hand calculation and mpmath."""

import numpy as np
import pytest
from conftest import derived, exact_peak, modal, mp
from pytest import approx
from scipy import stats

import symdens as sd

F = sd.families
DATA = [0.5, 1.5, 4.0, 2.0]


def test_the_lecture_notes_estimate_and_its_limits():
    d = modal(F.normal(mu="theta", sigma="s"), theta=F.normal(mu="theta_0", sigma="s_0"))
    assert d.check("theta", "(N*mean(x) + theta_0*s^2/s_0^2)/(N + s^2/s_0^2)").status == "proved"
    assert d.check("theta", "(N*mean(x) + theta_0*s_0^2/s^2)/(N + s_0^2/s^2)").counterexample
    limits = [c for step in d.steps for c in step.claims if type(c).__name__ == "Limit"]
    assert [f"{c.symbol} {c.end} {c.value}" for c in limits] == [
        "N oo mean_x",
        "s_0 oo mean_x",
        "s_0 0 theta_0",
    ]
    fit = d.fit(DATA, s=2, theta_0=4, s_0=1)
    assert (fit.params, fit.stderr, fit.status) == (
        {"theta": 3},
        {"theta": approx(0.5**0.5)},
        "global",
    )
    assert fit.loglik == approx(stats.norm(3, 2).logpdf(DATA).sum())
    assert d.verify().ok


@pytest.mark.parametrize(
    ("data", "a", "b", "mode", "status"),
    [
        ([1, 0, 0], 2, 3, 1 / 3, "global"),
        ([1, 0, 0], 0.5, 0.5, 0.25, "global"),
        ([0, 0], 1, 3, 0, "boundary"),
        ([1], 2, 1, 1, "boundary"),
    ],
)
def test_a_beta_prior_gives_inner_and_boundary_modes(data, a, b, mode, status):
    fit = modal(F.bernoulli, p="beta").fit(data, alpha_0=a, beta_0=b)
    assert (fit.params["p"], fit.status) == (approx(mode, rel=1e-14), status)


@pytest.mark.parametrize(("data", "a", "b"), [([0, 0], 0.5, 0.5), ([1], 0.3, 0.3), ([1], 0.5, 0.5)])
def test_an_unbounded_posterior_has_no_mode(data, a, b):
    with pytest.raises(sd.NoSolutionError, match="posterior has no maximum"):
        modal(F.bernoulli, p="beta").fit(data, alpha_0=a, beta_0=b)


def test_the_priors_own_ends_hold_the_mode():
    d = modal(F.normal(sigma=1), mu="uniform")
    fits = [d.fit(DATA, a_0=a, b_0=b) for a, b in ((3, 5), (0, 5), (-1, 1))]
    assert [(f.params["mu"], f.status) for f in fits] == [
        (3, "boundary"),
        (2, "global"),
        (1, "boundary"),
    ]
    with pytest.raises(sd.DataError, match="needs a_0 < b_0"):
        d.fit(DATA, a_0=2, b_0=1)


@pytest.mark.parametrize(("least", "mode"), [(1, 4), (9, 9)])
def test_uniform_with_pareto(least, mode):
    d = modal(F.uniform(a=0, b="t", params={"t": "positive"}), t="pareto")
    assert d.closed_form and d.fit(DATA, alpha_0=2, x_m_0=least).params == {"t": mode}


@pytest.mark.parametrize(("b", "mode"), [(1, 1.75), (0.25, 1), (0.01, 1), (1e9, 2 - 2.5e-10)])
def test_a_laplace_prior_gives_the_soft_threshold(b, mode):
    fit = modal(F.normal(sigma=1), mu="laplace").fit(DATA, mu_0=1, b_0=b)
    assert fit.params["mu"] == approx(mode, rel=1e-12)


@pytest.mark.parametrize(("size", "unit"), [(30, 1), (30, 1e-60), (30, 1e60), (3000, 1)])
def test_an_iterated_mode_in_two_unknowns(size, unit):
    x = stats.weibull_min(1.7, 0, 3 * unit).rvs(size, random_state=1).round(3 - int(np.log10(unit)))
    values, counts = np.unique(x, return_counts=True)
    d = modal(F.weibull, shape="gamma(alpha=20, beta=5)", scale="lognormal")
    fit, centre = d.fit(x, mu_0=np.log(unit), sigma_0=0.25), mp.mpf(np.log(unit))
    logs = [mp.log(v) for v in values]

    def height(shape, scale):
        u = mp.log(scale)
        terms = (
            n * ((shape - 1) * (v - u) - mp.exp(shape * (v - u)))
            for v, n in zip(logs, counts.tolist(), strict=True)
        )
        return (
            sum(terms)
            + size * (mp.log(shape) - u)
            + 19 * mp.log(shape)
            - 5 * shape
            - u
            - 8 * (u - centre) ** 2
        )

    mode, errors, _ = exact_peak(height, fit.params)
    assert fit.params == approx(mode, rel=1e-11, abs=0) and fit.stderr == approx(
        errors, rel=1e-7, abs=0
    )


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("centre", [-5, 5, 300])
def test_the_prior_chooses_among_modes(centre, offset):
    x = np.array([-4.25, -4, -3.75, 3.75, 4, 4.25])
    width = 1e-3 if centre < 300 else 1e-25
    fit = modal(F.cauchy, mu="cauchy").fit(
        x + offset, gamma=0.5, mu_0=centre + offset, gamma_0=width
    )
    grid = np.append(np.linspace(-6, 6, 120_001), 300)
    heights = stats.cauchy(grid[:, None], 0.5).logpdf(x).sum(1) + stats.cauchy(
        centre, width
    ).logpdf(grid)
    assert fit.params["mu"] - offset == approx(grid[heights.argmax()], abs=1e-4)


@pytest.mark.parametrize("name", ["gamma", "laplace", "uniform", "logistic"])
def test_a_flat_prior_gives_maximum_likelihood(name):
    fit, plain = sd.derive_map(name, "flat").fit(DATA), derived(name).fit(DATA)
    assert fit.params == approx(plain.params, rel=1e-11) and fit.loglik == approx(plain.loglik)


def test_a_prior_identifies_what_the_likelihood_cannot():
    both = sd.Family(
        "exp(-(x - a - b)^2/2)/sqrt(2*pi)", support="real", params={"a": "real", "b": "real"}
    )
    d = sd.derive_map(both, {"a": "normal(mu=0, sigma=1)", "b": "normal(mu=0, sigma=1)"})
    assert d.fit(DATA).params == approx({"a": 8 / 9, "b": 8 / 9})
    with pytest.raises(sd.ModelError, match="not identifiable"):
        sd.derive_map(both, "flat")


def test_the_likelihoods_functions_need_no_hyperparameters():
    module = modal(F.normal(sigma=1), mu="uniform").module
    assert module.logpdf(1, mu=50) == approx(stats.norm(50).logpdf(1))


def test_a_jump_in_the_prior_is_refused():
    steps = sd.Family("Piecewise((3/4, x < 1), (1/12, True))", support="(0, 4)")
    with pytest.raises(sd.ModelError, match="prior of lambda has a jump"):
        sd.derive_map("poisson", {"lambda": steps})


@pytest.mark.parametrize("width", ["1/1000", "1/20"])
def test_a_sharp_prior_at_a_literal_zero_is_seen(width):
    fit = modal(F.normal(sigma=1.5), mu=f"cauchy(mu=0, gamma={width})").fit([5])
    assert 0 < fit.params["mu"] < 0.01


def test_a_mode_beside_a_pole_of_the_prior_is_local():
    fit = modal(F.normal(sigma=1), mu="1/sqrt(abs(mu))").fit([3])
    assert (fit.params["mu"], fit.status) == (approx((3 + np.sqrt(7)) / 2), "local")


@pytest.mark.parametrize("unit", [1e-100, 1e30, 1e100])
def test_a_location_follows_the_units(unit):
    d, x = modal(F.cauchy, mu="normal"), np.array(DATA)
    plain, scaled = (d.fit(x * u, gamma=u, mu_0=u, sigma_0=2 * u) for u in (1, unit))
    assert scaled.params["mu"] / unit == approx(plain.params["mu"], rel=1e-12)


def test_a_very_narrow_component_does_not_stall_the_derivation():
    d = modal(F.normal(sigma=1), mu="exp(-((mu - 5)/1e-6)^2/2)/1e-6 + exp(-mu^2/2)")
    assert d.fit([4]).params["mu"] == approx(5)
