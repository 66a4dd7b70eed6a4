"""Ends of domains that no float holds, and ends of supports that are not a parameter."""

import numpy as np
import pytest
from scipy import integrate, stats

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


def test_a_maximum_that_cannot_be_placed_is_not_denied():
    family = sd.Family("exp(c - x/s)/s", support="[c*s, oo)", params=dict.fromkeys("cs", POSITIVE))
    with pytest.raises(sd.NoSolutionError, match=r"was found.*parameter of its own"):
        sd.derive_ml(family).fit([1, 2, 3, 5, 8, 13])


def test_a_hazard_that_steps_verifies_with_censoring():
    density = "Piecewise((a*exp(-a*x), x < 1), (b*exp(-a - b*(x - 1)), x >= 1))"
    family = sd.Family(density, support=POSITIVE, params=dict.fromkeys("ab", POSITIVE))
    derivation = sd.derive_ml(family, censored=True)
    fit = derivation.fit([0.5, 2, 4], right_censored=[False, False, True])
    assert fit.params == pytest.approx({"a": 1 / 2.5, "b": 1 / 4})
    assert derivation.verify().ok
