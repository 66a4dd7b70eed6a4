"""What is drawn is what SciPy, or a hand calculation, says that it should be."""

import io
import pickle
import tracemalloc
from functools import cache

import numpy as np
import pytest
from conftest import custom, derived, inferred, python
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import symdens as sd
from symdens.api import pictures
from symdens.runtime.plots.marks import Points

X = np.array([1.0, 2, 3, 5, 8, 13, 4.5])


def rng(seed=1):
    return np.random.default_rng(seed)


def drawn(result, kind=None, **options):
    return result.plot(kind, Figure(), **options)


def curve(ax, label):
    (found,) = [line for line in ax.lines if line.get_label().startswith(label)]
    return found.get_data()


def bins(ax):
    heights, edges, _ = ax.patches[0].get_data()
    return heights, edges


def proportional(a, b):
    return a / a.max() == approx(b / b.max(), rel=1e-6, abs=1e-12)


@cache
def smoother():
    return sd.derive_parzen("gaussian")


def test_a_fit_is_drawn_over_its_data_beside_its_quantiles():
    fit = derived("gamma").fit(X)
    law = stats.gamma(fit.params["alpha"], scale=1 / fit.params["beta"])
    left, right = drawn(fit)
    x, y = curve(left, "fit")
    assert y == approx(law.pdf(x))
    heights, edges = bins(left)
    assert heights == approx(np.histogram(X, edges, density=True)[0])
    x, y = curve(right, "data")
    assert x == approx(law.ppf((np.arange(7) + 0.5) / 7)) and list(y) == sorted(X)
    x, y = curve(drawn(fit, "cdf"), "data")
    assert y == approx((x[:, None] >= X).mean(1))


def test_the_callers_axes_are_used_and_returned():
    fit, axes = derived("gamma").fit(X), Figure().subplots(1, 3)
    assert fit.plot(ax=axes[0]) is axes[0] and axes[0].patches
    assert list(fit.plot("likelihood", axes[1:])) == list(axes[1:])
    for arguments, options, words in [
        (("likelihood", axes), {}, "2 panel"),
        (("pie", Figure()), {}, "density, qq"),
        (("qq", Figure()), {"bins": 3}, "bins is no option"),
        (("qq", "left"), {}, "Matplotlib axes"),
    ]:
        with pytest.raises(sd.SymdensError, match=words):
            fit.plot(*arguments, **options)


def test_integers_have_a_bar_and_a_mass_each():
    counts = rng().poisson(3, 1000)
    ax = drawn(derived("poisson").fit(counts), "density")
    x, y = curve(ax, "fit")
    assert list(x) == list(range(len(x))) and y == approx(stats.poisson.pmf(x, counts.mean()))
    assert [bar.get_height() for bar in ax.patches] == approx(
        np.bincount(counts, None, len(x)) / 1e3
    )


def test_heavy_tails_leave_the_bulk_in_view_and_the_areas_true():
    x = rng().standard_cauchy(2000)
    left, right = drawn(derived("cauchy").fit(x))
    heights, edges = bins(left)
    inside = ((x >= edges[0]) & (x <= edges[-1])).sum()
    assert np.ptp(edges) < 50 < np.ptp(x) / 10 and heights @ np.diff(edges) == approx(inside / 2000)
    assert f"({2000 - inside} out of view)" in left.patches[0].get_label()
    assert list(curve(right, "data")[1][[0, -1]]) == [x.min(), x.max()]
    ax = drawn(derived("lognormal").module.distribution(mu=0, sigma=4))
    x, y = curve(ax, "distribution")
    assert ax.get_xscale() == "log" and y == approx(stats.norm.pdf(np.log10(x), 0, 4 / np.log(10)))


def test_a_pole_runs_off_the_top_but_a_finite_peak_does_not():
    ax = drawn(derived("beta").module.distribution(alpha=0.4, beta=0.6))
    assert ax.get_ylim()[1] < 10 < np.nanmax(curve(ax, "distribution")[1])
    assert (
        drawn(derived("lomax").module.distribution(alpha=1.3, **{"lambda": 1})).get_ylim()[1] > 1.3
    )


def test_weights_count_as_repeats():
    x, counts, levels = np.array([3.0, 1, 2, 9]), np.array([2.0, 1, 4, 0]), np.linspace(0.01, 1, 30)
    weighted, repeated = Points(x, counts), Points(np.repeat(x, counts.astype(int)))
    assert weighted.n == 7 and list(weighted.ppf(levels)) == list(repeated.ppf(levels))
    ax = drawn(smoother().fit(X, h=1, weights=X / 10))
    heights, edges = bins(ax)
    assert heights == approx(np.histogram(X, edges, weights=X, density=True)[0])
    x, y = curve(ax, "h = 1")
    assert y == approx(stats.norm.pdf(x[:, None] - X) @ X / X.sum(), abs=1e-4)


def test_a_million_points_are_neither_copied_nor_all_drawn():
    x, d = rng().normal(size=10**6), derived("normal")
    d.fit(X)
    tracemalloc.start()
    fit = d.fit(x)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    theory, observed = curve(drawn(fit, "qq"), "data")
    assert kept < x.nbytes / 20 and len(theory) <= 300
    ranks = np.round(stats.norm.cdf(theory, x.mean(), x.std()) * 1e6 - 0.5).astype(int)
    assert list(observed) == list(np.sort(x)[ranks]) and list(ranks[[0, -1]]) == [0, 10**6 - 1]
    x[12345] = 0
    with pytest.raises(sd.DataError, match="changed in place"):
        drawn(fit)


def test_the_likelihood_is_drawn_below_its_top():
    fit = derived("normal").fit(X)
    ax = drawn(fit, "likelihood", name="mu", level=0.9)
    x, y = curve(ax, "profile")
    assert y == approx(-3.5 * np.log1p((x - X.mean()) ** 2 / X.var()), abs=1e-3) and y.min() < -4
    assert curve(ax, "90%")[1][0] == approx(-stats.chi2.ppf(0.9, 1) / 2)
    edge = drawn(derived("uniform").fit(X), "likelihood", name="b")
    assert not [line for line in edge.lines if "%" in line.get_label()]


@pytest.mark.parametrize(("family", "law"), [("normal", stats.norm), ("laplace", stats.laplace)])
def test_likelihood_contours_lie_at_the_levels_of_chi_squared(family, law):
    fit = derived(family).fit(X)
    where = drawn(fit, "contour").collections[0].get_paths()[1].vertices
    falls = fit.loglik - law.logpdf(X, where[:, :1], where[:, 1:]).sum(1)
    assert falls == approx(stats.chi2.ppf(0.95, 2) / 2, abs=0.15)


def test_a_contour_follows_a_thin_ridge():
    fit = derived("gamma").fit(x := 100 + X)
    where = drawn(fit, "contour").collections[0].get_paths()[1].vertices
    falls = fit.loglik - stats.gamma.logpdf(x, where[:, :1], scale=1 / where[:, 1:]).sum(1)
    assert falls == approx(stats.chi2.ppf(0.95, 2) / 2, abs=0.15) and len(where) > 80


def test_no_likelihood_is_drawn_where_the_prior_is_zero():
    x, y = curve(drawn(inferred("poisson", **{"lambda": "uniform(a=1, b=4)"}).fit([5, 6])), "like")
    assert (x > 4).any() and np.isnan(y[x > 4]).all()
    assert proportional(y[inside := (x > 1) & (x < 4)], (x**11 * np.exp(-2 * x))[inside])


def test_prior_likelihood_and_posterior():
    posterior = inferred("exponential", **{"lambda": "gamma"}).fit(X, alpha_0=9, beta_0=12)
    ax = drawn(posterior)
    for label, shape, rate in [("prior", 9, 12), ("posterior", 16, 12 + X.sum())]:
        x, y = curve(ax, label)
        assert y == approx(stats.gamma.pdf(x, shape, scale=1 / rate))
    x, y = curve(ax, "likelihood")
    assert proportional(y[x > 0], (x**7 * np.exp(-x * X.sum()))[x > 0])
    assert x[0] < 7 / X.sum() < x[-1]
    x, y = curve(drawn(posterior, "predictive"), "predictive")
    assert y == approx(stats.lomax.pdf(x, 16, scale=12 + X.sum()))


def test_an_improper_prior_shows_its_shape_and_starts_no_narrowing():
    posterior = inferred("exponential", **{"lambda": "jeffreys"}).fit(10 + rng().random(200))
    x, y = curve(drawn(posterior), "improper prior")
    assert proportional(y, 1 / x)
    assert drawn(posterior, "narrowing").lines[0].get_label() == "N = 1"


def test_with_two_unknowns_the_likelihood_is_averaged_over_the_other():
    posterior = sd.derive_posterior("normal").fit(X, mu_0=0, kappa_0=2, alpha_0=3, beta_0=9)
    _, ax = drawn(posterior)
    x, y = curve(ax, "likelihood")
    expected = [
        stats.multivariate_normal.pdf(X, None, s**2 * (np.eye(7) + 0.5)) for s in x[x > 0.1]
    ]
    assert ax.get_xlabel() == "sigma" and proportional(y[x > 0.1], np.array(expected))
    where = drawn(posterior, "contour").collections[0].get_paths()[3].vertices
    heights = posterior.pdf(mu=where[:, 0], sigma=where[:, 1])
    assert heights == approx(heights.mean(), rel=0.03)


def test_the_posterior_narrows_along_the_data_in_their_order():
    x, d = rng().exponential(size=1000), inferred("exponential", **{"lambda": "gamma"})
    copy = x.copy()
    posterior = d.fit(copy[:3], alpha_0=2, beta_0=1).update(copy[3:])
    copy[:] = 0
    posterior = pickle.loads(pickle.dumps(posterior))
    for options, sizes in [({}, [1, 256, 1000]), ({"data": x, "sizes": [50, 700]}, [50, 700])]:
        ax = drawn(posterior, "narrowing", **options)
        for n in sizes:
            (line,) = [line for line in ax.lines if line.get_label() == f"N = {n:,}"]
            t, y = line.get_data()
            assert y == approx(stats.gamma.pdf(t, 2 + n, scale=1 / (1 + x[:n].sum())))
    for options in ({"sizes": [700]}, {"data": x[::-1]}):
        with pytest.raises(sd.DataError):
            drawn(posterior, "narrowing", **options)


def test_a_maximum_entropy_density_keeps_its_data_through_pickling():
    ax = drawn(pickle.loads(pickle.dumps(sd.derive_maxent("positive", ["x"]).fit(X))))
    x, y = curve(ax, "distribution")
    assert y == approx(stats.expon.pdf(x, scale=X.mean())) and "N = 7" in ax.patches[0].get_label()


def test_parzen_estimates_for_several_bandwidths():
    ax = drawn(smoother().fit(X, h=0.9), "bandwidths")
    for h in (0.3, 0.9, 2.7):
        x, y = curve(ax, f"h = {h}")
        assert y == approx(stats.norm.pdf(x[:, None], X, h).mean(1), abs=1e-4)
    rows = rng().normal(size=(40, 3)) * [1, 9, 2]
    axes = drawn(smoother().fit(rows, h=1), h=[0.5, 1], entries=[0, 2])
    for ax, h in zip(axes, (0.5, 1), strict=True):
        lines = ax.collections[1]
        where = lines.get_paths()[2].vertices
        heights = stats.norm.pdf(where[:, None], rows[:, ::2], h).prod(-1).mean(1)
        assert heights == approx(lines.levels[2], rel=0.02)


def test_a_vector_is_drawn_entry_by_entry():
    rows = rng().normal([0, 50, 9], [1, 5, 2], (60, 3))
    fit = derived("multivariate_normal").fit(rows)
    ax = drawn(fit)[1]
    x, y = curve(ax, "fit")
    assert y == approx(stats.norm.pdf(x, rows[:, 1].mean(), rows[:, 1].std()), abs=0.004)
    assert list(curve(drawn(fit, "qq", entries=[2]), "data")[1]) == sorted(rows[:, 2])
    for kind, options in [("likelihood", {}), ("contour", {}), ("qq", {"entries": [3]})]:
        with pytest.raises(sd.SymdensError):
            drawn(fit, kind, **options)
    rows = rng().normal(size=(4000, 3))
    fit = derived("multivariate_normal").fit(rows)
    rows[:, 0].sort()
    with pytest.raises(sd.DataError, match="changed in place"):
        drawn(fit)


def test_a_name_is_text():
    name = r"$\nosuch{ costs $5"
    family = sd.Family(
        "a*t^(a - 1)", support="unit", params={"a": "positive"}, variable="t", name=name
    )
    ax = drawn(sd.derive_ml(family).fit([0.2, 0.7]), "density")
    ax.figure.savefig(io.BytesIO(), format="png")  # as mathtext, the name would raise
    assert (ax.get_title(), ax.get_xlabel()) == (name, "t")


def test_figures_say_when_their_data_are_made_up():
    d = derived("normal", "sigma")
    (caption, figure), _ = pictures.figures(d, None, {"sigma": 40})
    assert "simulated" in caption and "sigma = 40" in caption
    assert curve(figure.axes[0], "fit")[1].max() == approx(stats.norm.pdf(0, 0, 40), rel=1e-3)
    (caption, figure), _ = pictures.figures(d, X, {"sigma": 2})
    assert "simulated" not in caption and list(curve(figure.axes[1], "data")[1]) == sorted(X)
    assert list(curve(pictures.plot(d, X, {"sigma": 2}, "qq", Figure()), "data")[1]) == sorted(X)
    with pytest.raises(sd.DataError, match="sigma"):
        pictures.figures(d, None, {"sigma": -1})


def test_every_method_has_figures_without_data():
    for d, count in [
        (inferred("exponential", **{"lambda": "gamma"}), 2),
        (derived("categorical"), 2),
        (sd.derive_maxent("real", ["x", "x^2"]), 1),
        (smoother(), 1),
    ]:
        found = pictures.figures(d, None, {})
        assert len(found) == count and all(figure.axes[0].lines for _, figure in found)


def test_a_written_package_draws_and_imports_matplotlib_only_then(tmp_path):
    custom("r*exp(-r*x)", "positive", r="positive").write(tmp_path / "shipped", "waits")
    script = (
        "import sys; from shipped import waits; fit = waits.fit([1, 2, 4]); fit.interval()\n"
        "print('matplotlib' in sys.modules, len(fit.plot()), {'sympy', 'symdens'} & {*sys.modules})"
    )
    done = python("-c", script, cwd=tmp_path, MPLBACKEND="Agg")
    assert done.stdout == "False 2 set()\n", done.stderr


def test_maximum_entropy_of_vectors_is_drawn_over_the_rows_that_count():
    x, w = rng().normal(size=(30, 2)), np.arange(30) % 4
    d = sd.derive_maxent("real^l", ["x", "x*transpose(x)"])
    fit = d.fit([*x, [None, 0]], weights=[*w, 1], nan_policy="omit")
    fit = pickle.loads(pickle.dumps(fit))
    heights, edges = bins(drawn(fit, entries=[0]))
    counts = np.histogram(x[:, 0], edges, weights=w)[0]
    assert heights == approx(counts / w.sum() / np.diff(edges)) and fit.omitted == 1
