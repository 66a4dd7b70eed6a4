"""What the maximum-likelihood method derives."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
import sympy as sp
import sympy.stats
from conftest import custom, derived, float_peak, python
from scipy import stats

import symdens as sd

P, R = "positive", "real"
x = sp.Symbol("x")
mean, var, median, least, most = map(sp.Function, ["mean", "var", "median", "min", "max"])
m, log = mean(x), sp.log
DATA = np.array([0.4, 1.1, 1.3, 2.0, 2.9, 3.5, 6.2])


def spelt_out(d, e):
    """With each statistic as mean(...) or its like, and with symbols that have no assumptions."""
    while e.free_symbols & set(d.statistics):
        e = e.xreplace(d.statistics)
    return e.xreplace({symbol: sp.Symbol(symbol.name) for symbol in e.free_symbols})


def formulas(d):
    return {name: spelt_out(d, e) for name, e in d.results.items()}


TEXTBOOK = {
    "normal": {"mu": m, "sigma": sp.sqrt(var(x))},
    "lognormal": {"mu": mean(log(x)), "sigma": sp.sqrt(var(log(x)))},
    "half_normal": {"sigma": sp.sqrt(mean(x**2))},
    "exponential": {"lambda": 1 / m},
    "uniform": {"a": least(x), "b": most(x)},
    "pareto": {"alpha": 1 / (mean(log(x)) - log(least(x))), "x_m": least(x)},
    "laplace": {"mu": median(x), "b": mean(abs(x - median(x)))},
    "rayleigh": {"sigma": sp.sqrt(mean(x**2) / 2)},
    "maxwell": {"a": sp.sqrt(mean(x**2) / 3)},
    "inverse_gaussian": {"mu": m, "lambda": m / (m * mean(1 / x) - 1)},
    "levy": {"c": 1 / mean(1 / x)},
    "lindley": {"theta": (1 - m + sp.sqrt(m**2 + 6 * m + 1)) / (2 * m)},
    "bernoulli": {"p": m},
    "poisson": {"lambda": m},
    "geometric": {"p": 1 / (1 + m)},
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_closed_form_is_the_textbooks(name):
    assert formulas(derived(name)) == TEXTBOOK[name]


def test_the_mean_direction_takes_its_quadrant_from_both_sums():
    assert formulas(derived("von_mises"))["mu"] == sp.atan2(mean(sp.sin(x)), mean(sp.cos(x)))


a, k = sp.symbols("alpha shape")


@pytest.mark.parametrize(
    ("name", "left", "equation", "solved"),
    [
        ("gamma", "alpha", log(a) - sp.digamma(a) - log(m) + mean(log(x)), {"beta": a / m}),
        (
            "weibull",
            "shape",
            1 / k + mean(log(x)) - mean(x**k * log(x)) / mean(x**k),
            {"scale": mean(x**k) ** (1 / k)},
        ),
    ],
)
def test_elimination_leaves_the_textbooks_one_equation(name, left, equation, solved):
    d = derived(name)
    assert list(d.equations) == [left]
    assert sp.expand_log(spelt_out(d, d.equations[left]) - equation, force=True) == 0
    assert formulas(d) == {left: sp.Symbol(left), **solved}


@pytest.mark.parametrize("average", [0.01, 1, 1.5, 40])
def test_of_two_roots_the_positive_one_is_taken(average):
    roots = np.roots([average, average - 1, -2])
    assert min(roots) < 0
    assert derived("lindley").fit([average]).params["theta"] == pytest.approx(max(roots), rel=1e-13)


@pytest.mark.parametrize(
    ("density", "support", "params", "data", "expected"),
    [
        ("1/t", "[0, t]", {"t": P}, [1, 5, 2], {"t": 5}),
        ("1/(2*t)", "[-t, t]", {"t": P}, [1, -5, 2], {"t": 5}),
        ("1/(2*t)", "[-t, t]", {"t": P}, [-1, 5, 2], {"t": 5}),
        ("1/t", "[t, 2*t]", {"t": P}, [3, 5, 4], {"t": 2.5}),
        ("1/w", "[a, a + w]", {"a": R, "w": P}, [-1, 5, 2], {"a": -1, "w": 6}),
        ("1/n", "1..n", {"n": "1..oo"}, [3, 17, 8], {"n": 17}),
        ("exp(-(x - a)/s)/s", "[a, oo)", {"a": R, "s": P}, [2, 3, 7], {"a": 2, "s": 2}),
        ("a*x^(a - 1)/t^a", "[0, t]", {"a": P, "t": P}, [1, 2, 4], {"a": 1 / np.log(2), "t": 4}),
    ],
)
def test_a_support_that_moves_closes_on_the_data(density, support, params, data, expected):
    d = custom(density, support, **params)
    assert d.closed_form
    assert d.fit(data).params == pytest.approx(expected, rel=1e-14)
    assert d.verify().ok


def test_data_that_no_support_can_hold_are_refused():
    with pytest.raises(sd.SymdensError):
        custom("1/t", "[t, 2*t]", t=P).fit([1, 5])


def test_an_absolute_value_gives_a_median():
    d = custom("exp(-abs(log(x) - mu)/b) / (2*b*x)", P, mu=R, b=P)
    assert formulas(d)["mu"] == median(log(x))
    assert d.fit(np.exp([0, 1, 5])).params == pytest.approx({"mu": 1, "b": 5 / 3}, rel=1e-14)
    assert derived("laplace").fit([1, 2, 4, 9]).params == {"mu": 3, "b": 2.5}


def test_a_kink_takes_its_standard_error_from_the_expected_information():
    fit = derived("laplace").fit([1, 2, 4, 9])
    assert fit.stderr == pytest.approx({"mu": 2.5 / 2, "b": 2.5 / 2}, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "data", "edge", "expected"),
    [
        ("bernoulli", [0, 0, 0], "p", {"p": 0}),
        ("bernoulli", [1, 1], "p", {"p": 1}),
        ("poisson", [0, 0], "lambda", {"lambda": 0}),
        ("geometric", [0, 0], "p", {"p": 1}),
        ("rice", [0.1, 0.2, 0.5, 3], "nu", {"nu": 0, "sigma": np.sqrt(9.3 / 8)}),
    ],
)
def test_a_maximum_on_a_closed_edge_is_returned_as_such(name, data, edge, expected):
    fit = derived(name).fit(data)
    assert fit.params == pytest.approx(expected, rel=1e-12, abs=0)
    assert fit.status == "boundary" and edge in fit.note and np.isnan(fit.stderr[edge])


def test_an_edge_changes_the_other_estimates():
    d = custom("exp(-(x - m)^2/(2*v)) / sqrt(2*pi*v)", R, m="[0, oo)", v=P)
    on_edge, inside = d.fit([-3, 1]), d.fit([3, -1])
    assert (on_edge.params, on_edge.status) == ({"m": 0, "v": 5}, "boundary")
    assert (inside.params, inside.status) == ({"m": 1, "v": 4}, "global")


def test_an_iterated_unknown_stops_at_either_edge():
    d = custom("1 + a*(2*x - 1)", "unit", a="[-1, 1]")
    assert [d.fit(data).params["a"] for data in ([0.1, 0.3], [0.6, 0.9])] == [-1, 1]


LAWS = {
    "normal": (stats.norm, {"mu": 1.5, "sigma": 2}),
    "gamma": (lambda a, b: stats.gamma(a, 0, 1 / b), {"alpha": 2.5, "beta": 1.5}),
    "weibull": (lambda k, s: stats.weibull_min(k, 0, s), {"shape": 1.7, "scale": 3}),
    "beta": (stats.beta, {"alpha": 2.5, "beta": 4}),
    "student_t": (lambda m, s, nu: stats.t(nu, m, s), {"mu": 1.5, "sigma": 2, "nu": 3}),
}


def assert_is_the_peak(fit, loglik):
    peak, cov = float_peak(loglik, fit.params)
    assert fit.params == pytest.approx(peak, rel=1e-8)
    assert list(fit.stderr.values()) == pytest.approx(np.sqrt(cov.diagonal()), rel=1e-5)
    assert fit.loglik == pytest.approx(loglik(**peak), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "known"),
    [
        (name, known)
        for name, (_, truth) in LAWS.items()
        for size in range(1, len(truth))
        for known in combinations(truth, size)
    ],
    ids=str,
)
def test_any_subset_of_parameters_may_be_known(name, known):
    law, truth = LAWS[name]
    data = law(*truth.values()).rvs(200, random_state=np.random.default_rng(2))
    fit = derived(name, *known).fit(data, **{key: truth[key] for key in known})
    assert list(fit.params) == [key for key in truth if key not in known]
    assert_is_the_peak(fit, lambda **free: law(*(truth | free).values()).logpdf(data).sum())


@pytest.mark.parametrize(
    ("name", "known", "data", "expected"),
    [
        ("gamma", {"alpha": 6}, [1, 2], {"beta": 4}),
        ("weibull", {"shape": 2}, [1, 7], {"scale": 5}),
        ("uniform", {"a": -1}, [1, 2], {"b": 2}),
        ("pareto", {"x_m": 1}, [2, 8], {"alpha": 1 / np.log(4)}),
        ("laplace", {"mu": 0}, [-1, 5], {"b": 3}),
        ("binomial", {"n": 10}, [1, 4], {"p": 0.25}),
    ],
)
def test_a_known_parameter_can_give_a_closed_form(name, known, data, expected):
    d = derived(name, *known)
    assert d.closed_form
    assert d.fit(data, **known).params == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("p", [0.02, 0.3, 0.9])
def test_an_integer_unknown_is_the_best_integer(p):
    data = [3, 5, 4, 7, 6]
    best = max(range(7, 1000), key=lambda n: stats.binom.logpmf(data, n, p).sum())
    assert derived("binomial", "p").fit(data, p=p).params == {"n": best}


def test_every_way_to_give_a_family_gives_the_same_estimator(tmp_path):
    path, r = tmp_path / "waits.toml", sp.Symbol("r", positive=True)
    path.write_text('density = "r*exp(-r*x)"\nsupport = "positive"\nparams = { r = "positive" }\n')
    for family in (
        sd.Family(r * sp.exp(-r * x), support=P, params={"r": P}),
        sd.Family.from_stats(sympy.stats.Exponential("X", r)),
        sd.Family.from_toml(path),
        sd.families.gamma(alpha=1, beta="r"),
    ):
        d = sd.derive_ml(family)
        assert d.fit([1, 3]).params == {"r": 0.5}
        assert d.check("r", "N/sum(x)").status == "proved"


# fmt: off
LITERATURE = {
    "Fréchet": ("a/s*(x/s)^(-1 - a)*exp(-(x/s)^(-a))", P, {"a": P, "s": P},
                lambda a, s: stats.invweibull(a, 0, s), (2.5, 3)),
    "Burr": ("c*k*x^(c - 1)/(1 + x^c)^(k + 1)", P, {"c": P, "k": P}, stats.burr12, (2.5, 1.5)),
    "beta prime": ("x^(a - 1)*(1 + x)^(-a - b)/beta(a, b)", P, {"a": P, "b": P},
                   stats.betaprime, (2.5, 4)),
    "Birnbaum-Saunders": (
        "(sqrt(x/b) + sqrt(b/x))/(2*a*x*sqrt(2*pi))*exp(-(x/b + b/x - 2)/(2*a^2))", P,
        {"a": P, "b": P}, lambda a, b: stats.fatiguelife(a, 0, b), (0.6, 3)),
    "hyperbolic secant": ("1/(pi*s*cosh((x - m)/s))", R, {"m": R, "s": P},
                          stats.hypsecant, (1.5, 2)),
    "Moyal": ("exp(-((x - m)/s + exp(-(x - m)/s))/2)/(s*sqrt(2*pi))", R, {"m": R, "s": P},
              stats.moyal, (1.5, 2)),
    "half-Cauchy": ("2/(pi*s*(1 + (x/s)^2))", P, {"s": P}, lambda s: stats.halfcauchy(0, s), (2,)),
    "truncated exponential": ("r*exp(-r*x)/(1 - exp(-r))", "unit", {"r": P},
                              lambda r: stats.truncexpon(r, 0, 1 / r), (2,)),
    "log-series": ("-p^x/(x*log(1 - p))", "1..oo", {"p": "unit"}, stats.logser, (0.6,)),
    "Yule-Simon": ("r*beta(x, r + 1)", "1..oo", {"r": P}, stats.yulesimon, (2.5,)),
    "discrete Laplace": ("(1 - p)/(1 + p)*p^abs(x)", "integer", {"p": "unit"},
                         lambda p: stats.dlaplace(-np.log(p)), (0.6,)),
}
# fmt: on


@pytest.mark.parametrize("name", LITERATURE)
def test_a_family_outside_the_catalogue_gets_the_same(name):
    density, support, params, law, truth = LITERATURE[name]
    data = law(*truth).rvs(200, random_state=np.random.default_rng(3))
    method = "logpmf" if data.dtype.kind == "i" else "logpdf"
    d = custom(density, support, **params)
    assert_is_the_peak(d.fit(data), lambda **at: getattr(law(*at.values()), method)(data).sum())
    assert d.verify().ok


def test_threads_derive_what_the_main_thread_derives():
    def work(name):
        d = sd.derive_ml(name)
        return d.source, d.fit(DATA).params

    names = ["lindley", "gamma", "laplace"]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, names)) == [work(name) for name in names]


def test_generated_text_does_not_depend_on_the_hash_seed():
    script = (
        "import symdens as sd\n"
        "for name in 'normal', 'weibull', 'student_t', 'pareto', 'von_mises':\n"
        "    d = sd.derive_ml(name)\n"
        "    print(d, d.to_markdown(), d.source)"
    )
    first, second = (python("-c", script, PYTHONHASHSEED=seed, PYTHONUTF8="1") for seed in "12")
    assert first.returncode == 0, first.stderr
    assert first.stdout == second.stdout
