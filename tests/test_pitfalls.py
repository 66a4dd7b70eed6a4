"""Traps in the libraries that the source works around. A failure here means one can be dropped."""

import pickle

import mpmath
import numpy as np
import pytest
import scipy.special
import sympy as sp
from sympy.core import random

from symdens.algebra.forms import factor_polynomial
from symdens.algebra.limit import attempt
from symdens.runtime import special

x, r = sp.symbols("x r", real=True)
a = sp.Symbol("a", positive=True)


def test_sympify_takes_parameter_names_for_its_own():
    assert not any(isinstance(sp.sympify(name), sp.Symbol) for name in ("E", "I", "N", "beta"))


def test_symbols_of_one_name_differ_by_their_assumptions():
    assert sp.diff(a**2, sp.Symbol("a")) == 0


def test_solve_drops_roots_without_a_word():
    assert sp.solve((x - 1) * (x**5 - x - r), x) == [1]


def test_solve_keeps_lindleys_negative_root():
    roots = sp.solve(2 / x - 1 / (1 + x) - a, x)
    assert sorted(sp.sign(root.subs(a, 1)) for root in roots) == [-1, 1]


def test_expand_log_does_too_little_or_too_much():
    assert sp.expand_log(sp.log((1 - a) ** x)) == sp.log((1 - a) ** x)
    assert sp.expand_log(sp.log(r**2), force=True) == 2 * sp.log(r)


def test_diff_treats_an_absolute_value_as_complex():
    assert sp.diff(sp.Abs(sp.sqrt(x) - r), r).has(sp.atan2)


def test_a_support_inside_the_formula_spoils_the_score():
    assert sp.diff(sp.log(sp.Piecewise((a * x, x > 0), (0, True))), a).has(sp.zoo, sp.nan)


def test_loggamma_of_an_integer_becomes_a_form_that_overflows():
    n = sp.Symbol("n", positive=True, integer=True)
    assert sp.loggamma(n) == sp.log(sp.gamma(n))


def test_pickling_evaluates_a_relation():
    assert pickle.loads(pickle.dumps(sp.Eq(x, x, evaluate=False))) is sp.true


def test_latex_reads_the_end_of_a_name_as_an_accent():
    assert sp.latex(sp.Symbol("tabs")) == r"\left|{t}\right|"


def test_quad_misses_a_narrow_peak_and_claims_a_tiny_error():
    c = mpmath.mp.clone()
    mass, error = c.quad(lambda t: c.npdf(t, 100, 0.1), [-c.inf, c.inf], error=True)
    assert mass < 1e-10 and error < 1e-10


def test_findroot_solves_a_small_function_that_has_no_root():
    c = mpmath.mp.clone()
    assert c.im(c.findroot(lambda t: 1e-30 * (t * t + 1), 1)) == 0


def test_scipys_lambert_w_is_complex_where_it_is_real():
    assert np.iscomplexobj(scipy.special.lambertw(1.0))


def test_mpmaths_besselk_is_wrong_at_a_high_order():
    c = mpmath.mp.clone()
    c.dps = 100
    order, z = c.mpf("-1499.98"), c.mpf(1000)
    ours = [special.besselk(c, order + k, z) for k in (-1, 0, 1)]
    assert abs((ours[2] - ours[0]) / (2 * order / z * ours[1]) - 1) < 1e-95  # the recurrence
    assert abs(special.besselk(c, 0.5, z) / (c.sqrt(c.pi / 2 / z) * c.exp(-z)) - 1) < 1e-95
    assert abs(c.besselk(order, z) / ours[1] - 1) > 1e-3


@pytest.mark.slow
def test_factoring_does_not_stall_on_unlucky_trial_points():
    irreducible = sp.sympify(
        "2*a**2*d*h*i + 2*a**2*d + 2*a**2*e*h*i + 2*a**2*e + 2*a**2*f*h*i + 2*a**2*f - "
        "2*a**2*g*h*i - 2*a**2*g + a**2*h**2*i**2 + a**2*h*i - a**2 - 2*a*b*h*i**2 - 2*a*b*i "
        "+ a*c*h**2*i**4 + 2*a*c*h*i**3 + a*c*i**2 - b**2*h**2*i**4 - 2*b**2*h*i**3 - "
        "b**2*i**2 "
    )
    for seed in range(129):  # SymPy's own `factor` stalls with the last of these
        random.seed(seed)
        assert attempt(lambda: factor_polynomial(irreducible), 30, None) == irreducible
