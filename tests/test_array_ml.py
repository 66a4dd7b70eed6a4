"""Maximum likelihood for vectors and matrices, against SciPy, EM and hand formulas."""

import pickle
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy as sp
from conftest import custom, derived
from pytest import approx
from scipy import optimize, special, stats

import symdens as sd

NORMAL = sd.families.multivariate_normal
BOTH = {"mu": "real^l", "Sigma": "spd^l"}
COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
X = np.random.default_rng(0).multivariate_normal([1, -2, 3], COV, 40)
MEAN, SCATTER = X.mean(0), np.cov(X.T, bias=True)
HEAVY = stats.multivariate_t([1, -2, 3], COV, df=3).rvs(200, np.random.default_rng(1))
inv = np.linalg.inv


@cache
def gaussian(*known, **values):
    return sd.derive_ml(NORMAL(**values), known)


def about(centre):
    return (X - centre).T @ (X - centre) / len(X)


def test_the_mean_is_the_sample_mean_by_the_rule_of_the_lecture_notes():
    d = gaussian("Sigma", mu="theta")
    assert "∂(𝛂ᵀ A 𝛂)/∂𝛂 = 2A 𝛂" in str(d) and "∑ₖ Σ⁻¹ (𝐱ₖ − 𝛉)" in str(d)
    assert r"\sum_{k=1}^{N} \Sigma^{-1} (\boldsymbol{x}_{k} - " in d.to_markdown()
    fit = d.fit(X, Sigma=COV)
    assert d.closed_form and fit.status == "global"
    assert fit.params["theta"] == approx(MEAN, rel=1e-14)
    assert fit.cov == approx(COV / len(X), rel=1e-8)
    assert fit.loglik == approx(stats.multivariate_normal(MEAN, COV).logpdf(X).sum(), rel=1e-13)


@pytest.mark.parametrize(
    ("values", "known", "expected"),
    [
        ({}, {}, {"mu": MEAN, "Sigma": SCATTER}),
        ({}, {"mu": [1, -2, 3]}, {"Sigma": about([1, -2, 3])}),
        ({"mu": 0}, {}, {"Sigma": about(0)}),
        ({"Sigma": "inv(Lambda)"}, {}, {"mu": MEAN, "Lambda": inv(SCATTER)}),
        ({"Sigma": "s*eye(l)"}, {}, {"mu": MEAN, "s": X.var(0).mean()}),
        ({"Sigma": "c*Sigma"}, {"Sigma": COV}, {"mu": MEAN, "c": np.sum(inv(COV) * SCATTER) / 3}),
        ({"l": 3}, {}, {"mu": MEAN, "Sigma": SCATTER}),
    ],
)
def test_each_parametrisation_of_the_gaussian_has_its_formula(values, known, expected):
    d = gaussian(*known, **values)
    fit = d.fit(X, **known)
    assert d.closed_form and fit.status == "global" and list(fit.params) == list(expected)
    for name, value in expected.items():
        assert fit.params[name] == approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("density", "params", "expected"),
    [
        (
            "exp(-trace(inv(Sigma)*(x - mu)*transpose(x - mu))/2) / sqrt(det(2*pi*Sigma))",
            BOTH,
            [MEAN, SCATTER],
        ),
        (
            "exp(dot(h, x) - transpose(x)*J*x/2 - transpose(h)*J^-1*h/2) * sqrt(det(J/(2*pi)))",
            {"h": "real^l", "J": "spd^l"},
            [inv(SCATTER) @ MEAN, inv(SCATTER)],
        ),
        (
            "exp(-norm(x - mu)^2/(2*sigma^2)) / (sqrt(2*pi)*sigma)^l",
            {"mu": "real^l", "sigma": "positive"},
            [MEAN, np.sqrt(X.var(0).mean())],
        ),
        (
            "prod(exp(-((x - mu)/sigma)^2/2) / (sqrt(2*pi)*sigma))",
            {"mu": "real^l", "sigma": "positive^l"},
            [MEAN, X.std(0)],
        ),
    ],
)
def test_a_users_own_spelling_gives_the_same_maximum(density, params, expected):
    fit = custom(density, "real^l", **params).fit(X)
    for found, value in zip(fit.params.values(), expected, strict=True):
        assert found == approx(value, rel=1e-12)


def test_of_several_maxima_in_a_shared_mean_the_highest_is_found():
    density = "exp(-total((x - m)^2/v)/2) / sqrt(prod(2*pi*v))"
    fit = custom(density, "real^l", m="real", v="positive^l").fit(X)
    near = min(np.linspace(-4, 5, 900), key=lambda m: np.log(np.diag(about(m))).sum())
    m = optimize.brentq(lambda m: np.sum((MEAN - m) / np.diag(about(m))), near - 0.1, near + 0.1)
    assert fit.params["m"] == approx(m, rel=1e-10)
    assert fit.params["v"] == approx(np.diag(about(m)), rel=1e-10)


def test_a_new_name_whose_kind_is_unclear_needs_its_domain():
    with pytest.raises(sd.ModelError, match="State the domains"):
        NORMAL(Sigma="c*K")
    assert str(NORMAL(Sigma="c*K", params={"K": "spd^l"}).params["c"]) == "positive"


def test_sympys_matrix_expressions_are_read():
    size = sp.Symbol("l")
    x, mu, cov = (sp.MatrixSymbol(n, size, c) for n, c in (("x", 1), ("mu", 1), ("Sigma", size)))
    form, mass = (x - mu).T * cov.inv() * (x - mu), (2 * sp.pi) ** size * sp.Determinant(cov)
    family = sd.Family(sp.exp(-sp.Trace(form) / 2) / sp.sqrt(mass), support="real^l", params=BOTH)
    assert sd.derive_ml(family).fit(X).params["Sigma"] == approx(SCATTER, rel=1e-12)
    with pytest.raises(sd.ModelError, match="Trace"):  # SymPy spells an entry out as sums
        sd.Family(sp.exp(-form[0, 0] / 2) / sp.sqrt(mass), support="real^l", params=BOTH)


def test_a_linear_model_gives_generalised_least_squares():
    family = NORMAL(mu="A*theta", params={"A": "real^(l, k)", "theta": "real^k"})
    design = np.array([[1, 0.0], [1, 1], [1, 3]])
    for weights, known in ((inv(COV), {"Sigma": COV}), (inv(SCATTER), {})):
        fit = sd.derive_ml(family, ["A", *known]).fit(X, A=design, **known)
        expected = np.linalg.solve(design.T @ weights @ design, design.T @ weights @ MEAN)
        assert fit.params["theta"] == approx(expected, rel=1e-10)


def test_the_standard_errors_of_a_gaussian_are_the_textbooks():
    errors, own = gaussian().fit(X).stderr, np.diag(SCATTER)
    assert errors["mu"] == approx(np.sqrt(own / 40), rel=1e-8)
    assert errors["Sigma"] == approx(np.sqrt((SCATTER**2 + np.outer(own, own)) / 40), rel=1e-8)
    assert np.sqrt(gaussian().fit(X).cov.diagonal()[3:]) == approx(errors["Sigma"].ravel(), 1e-8)


def em(x, nu):
    mu, scale = np.median(x, 0), np.eye(x.shape[1])
    for _ in range(400):
        q = np.einsum("ki,ij,kj->k", x - mu, inv(scale), x - mu)
        w = (nu + x.shape[1]) / (nu + q)
        mu = w @ x / w.sum()
        scale = (w * (x - mu).T) @ (x - mu) / w.sum()
    return mu, scale


@pytest.mark.parametrize("nu", [1, 4])
def test_student_t_with_known_tails_matches_em(nu):
    fit, (mu, scale) = derived("multivariate_t", "nu").fit(HEAVY, nu=nu), em(HEAVY, nu)
    assert fit.params["mu"] == approx(mu, rel=1e-11)
    assert fit.params["Sigma"] == approx(scale, rel=1e-11)


def test_student_t_has_its_equations_shown_and_solved():
    d = derived("multivariate_t")
    fit = d.fit(HEAVY)
    assert not d.closed_form and list(d.equations) == ["mu", "Sigma", "nu"]
    assert "keep Σ positive definite" in " ".join(str(d).split()) and fit.status == "best_found"

    def profile(nu):
        return stats.multivariate_t(*em(HEAVY, nu), df=nu).logpdf(HEAVY).sum()

    nu = fit.params["nu"]
    low, middle, high = (profile(nu + h) for h in (-1e-3, 0, 1e-3))
    assert fit.loglik == approx(middle, rel=1e-13) and high == approx(low, abs=1e-8)
    assert fit.stderr["nu"] == approx(1e-3 / np.sqrt(2 * middle - low - high), rel=1e-4)


@pytest.mark.parametrize("name", ["multivariate_normal", "multivariate_t"])
@pytest.mark.parametrize(("units", "offset"), [(1e-100, 0), ([1e9, 1, 1e-9], 0), (1, 2.0**30)])
def test_an_estimate_follows_the_datas_units_and_origin(name, units, offset):
    data, units = np.round(HEAVY * 2**18) / 2**18, np.ones(3) * units
    plain, moved = (derived(name).fit(each).params for each in (data, data * units + offset))
    assert moved["mu"] == approx(plain["mu"] * units + offset, rel=1e-10 if not offset else 3e-16)
    assert moved["Sigma"] / np.outer(units, units) == approx(plain["Sigma"], rel=1e-10)


def test_the_scatter_is_exact_for_sorted_data_with_a_far_outlier():
    data = np.sort(np.random.default_rng(2).integers(0, 99, (3000, 2)), axis=0) + 10**9
    data[0] = -(10**5), 10**9
    rows = [[Fraction(int(v)) for v in row] for row in data]
    mean = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
    exact = [
        [sum((r[i] - mean[i]) * (r[j] - mean[j]) for r in rows) for i in (0, 1)] for j in (0, 1)
    ]
    assert gaussian().fit(data).params["Sigma"] == approx(np.array(exact, float) / 3000, rel=1e-12)


def test_student_t_on_light_tails_has_no_maximum():
    with pytest.raises(sd.NoSolutionError, match="nu runs to infinity"):
        derived("multivariate_t").fit(np.random.default_rng(0).uniform(size=(300, 2)))


def test_a_long_sample_is_fitted_as_a_whole():
    data = stats.multivariate_t([0, 5], COV[:2, :2], df=2).rvs(9000, np.random.default_rng(3))
    fit = derived("multivariate_t", "nu").fit(data, nu=2)
    assert fit.params["Sigma"] == approx(em(data, 2)[1], rel=1e-11)


@pytest.mark.parametrize("size", [1, 500])
def test_any_size_works(size):
    data = np.random.default_rng(size).normal(size=(700, size))
    fit, cov = gaussian().fit(data), np.cov(data.T, bias=True).reshape(size, size)
    np.testing.assert_allclose(fit.params["Sigma"], cov, atol=1e-14)
    assert fit.loglik == approx(stats.multivariate_normal(data.mean(0), cov).logpdf(data).sum())
    assert fit.distribution.logpdf(data).sum() == approx(fit.loglik, rel=1e-12)


def test_shares_come_from_a_lagrange_multiplier():
    counts = np.random.default_rng(0).multinomial(7, [0.2, 0.3, 0.5], 30)
    d = derived("multinomial")
    fit, shares = d.fit(counts), counts.sum(0) / 210
    assert "Lagrange multiplier λ" in str(d) and "λ = n" in str(d) and d.closed_form
    assert fit.params["p"] == approx(shares, rel=1e-14) and fit.constants == {"l": 3, "n": 7}
    assert fit.stderr["p"] == approx(np.sqrt(shares * (1 - shares) / 210), rel=1e-8)
    assert fit.loglik == approx(stats.multinomial(7, shares).logpmf(counts).sum(), rel=1e-13)


def test_a_category_that_never_occurs_has_the_share_zero():
    fit = derived("categorical").fit(np.eye(3)[[0, 2, 2, 0, 2]])
    assert fit.params["p"].tolist() == [0.4, 0, 0.6] and fit.status == "boundary"
    assert fit.loglik == approx(2 * np.log(0.4) + 3 * np.log(0.6))
    assert fit.stderr["p"] == approx([np.sqrt(0.048), np.nan, np.sqrt(0.048)], nan_ok=True)


@pytest.mark.parametrize("alpha", [[0.05, 0.2, 0.1], [2, 5, 1, 9], [3000, 800]])
def test_dirichlet_solves_its_digamma_equations(alpha):
    data = np.random.default_rng(0).dirichlet(alpha, 80).clip(1e-300)
    logs, fit = np.log(data).mean(0), derived("dirichlet").fit(data)

    def score(u):
        return special.digamma(np.exp(u).sum()) - special.digamma(np.exp(u)) + logs

    expected = np.exp(optimize.root(score, np.log(alpha), tol=1e-14).x)
    information = np.diag(special.polygamma(1, expected)) - special.polygamma(1, expected.sum())
    assert fit.status == "global" and fit.params["alpha"] == approx(expected, rel=1e-9)
    assert fit.stderr["alpha"] == approx(np.sqrt(np.diag(inv(information)) / 80), rel=1e-5)


def test_wishart_takes_matrices_as_observations():
    data = stats.wishart(6, COV).rvs(50, np.random.default_rng(0))
    fit = derived("wishart").fit(data)

    def profile(nu):
        return stats.wishart(nu, data.mean(0) / nu).logpdf(data.T).sum()

    best = optimize.minimize_scalar(
        lambda nu: -profile(nu), bounds=(3, 20), options={"xatol": 1e-9}
    )
    assert fit.params["nu"] == approx(best.x, rel=1e-6) and fit.loglik == approx(-best.fun)


@pytest.mark.parametrize(
    ("name", "params", "peer"),
    [
        ("multivariate_normal", {"mu": MEAN, "Sigma": COV}, stats.multivariate_normal(MEAN, COV)),
        ("multivariate_t", {"mu": MEAN, "Sigma": COV, "nu": 9}, stats.multivariate_t(MEAN, COV, 9)),
        ("wishart", {"nu": 4.5, "V": COV}, stats.wishart(4.5, COV)),
        ("inverse_wishart", {"nu": 15, "Psi": COV}, stats.invwishart(15, COV)),
        ("dirichlet", {"alpha": [2, 0.7, 4]}, stats.dirichlet([2, 0.7, 4])),
        ("multinomial", {"p": [0.2, 0.8], "n": 9}, stats.multinomial(9, [0.2, 0.8])),
        (
            "dirichlet_multinomial",
            {"alpha": [2, 1], "n": 9},
            stats.dirichlet_multinomial([2, 1], 9),
        ),
    ],
)
def test_each_member_of_the_catalogue_is_scipys(name, params, peer):
    law = derived(name).module.distribution(**params)
    draws, level = law.rvs(40_000, 0), getattr(peer, "logpmf", None) or peer.logpdf
    assert law.logpdf(draws[:5]) == approx([float(level(x)) for x in draws[:5]], rel=1e-12)
    mean = MEAN if name.startswith("multivariate") else peer.mean()
    assert law.mean() == approx(mean, rel=1e-12)
    assert np.all(np.abs(draws.mean(0) - mean) < 5 * law.std() / 200)
    assert law.var() == approx(draws.var(0), rel=0.1)
    assert pickle.loads(pickle.dumps(law)).pdf(draws[0]) == law.pdf(draws[0])


def test_outside_the_support_the_density_is_zero():
    module = derived("dirichlet").module
    levels = module.logpdf([[0.5, 0.5], [0.5, 0.6], [1.5, -0.5], [np.nan, 1]], alpha=[2, 2])
    assert levels == approx([np.log(1.5), -np.inf, -np.inf, np.nan], nan_ok=True)
    assert module.loglik([[0.5, 0.6]], alpha=[2, 2]) == -np.inf


def test_a_family_with_no_sampler_is_still_fitted_and_verified():
    density = "2*Phi(dot(a, x)) * exp(-norm(x)^2/2) / (2*pi)^(l/2)"
    d, data = custom(density, "real^l", a="real^l"), X - [0.5, -2, 3]
    best = optimize.minimize(lambda a: -special.log_ndtr(data @ a).sum(), np.zeros(3), tol=1e-10)
    assert d.fit(data).params["a"] == approx(best.x, abs=1e-6) and d.verify().ok
    with pytest.raises(sd.NoSolutionError, match="sampler of your own"):
        d.fit(data).distribution.rvs()


def test_a_fit_pickles_and_does_not_follow_changes_of_the_data():
    data = HEAVY.copy()
    fit, expected = derived("multivariate_t").fit(data), derived("multivariate_t").fit(HEAVY)
    data[:] = 0
    assert pickle.loads(pickle.dumps(fit)).stderr["mu"] == approx(expected.stderr["mu"])
    assert pickle.loads(pickle.dumps(gaussian())).results == gaussian().results


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X[:3], r"singular, since 3 observation\(s\) are too few for 3 dimensions"),
        (np.c_[X, X[:, 0] - 0.3 * X[:, 1]], "singular, since some combination"),
        (np.c_[X, np.full(40, 0.1)], "singular, since some combination"),
    ],
)
def test_a_singular_scatter_matrix_has_no_maximum(data, message):
    for d in (gaussian(), gaussian(Sigma="inv(Lambda)")):
        with pytest.raises(sd.NoSolutionError, match=message):
            d.fit(data)
    with pytest.raises(sd.NoSolutionError):
        derived("multivariate_t").fit(data)


@pytest.mark.parametrize("scale", [1e8, 1e30])
def test_the_tails_of_student_t_do_not_depend_on_the_units(scale):
    plain, scaled = (derived("multivariate_t").fit(HEAVY * c).params["nu"] for c in (1, scale))
    assert scaled == approx(plain, rel=1e-10)


def test_nearly_collinear_data_cost_student_t_digits_but_not_its_maximum():
    mixed = HEAVY @ [[1, 0, 1], [0, 1, 1], [0, 0, 1e-4]]
    plain, found = (derived("multivariate_t").fit(x).params["nu"] for x in (HEAVY, mixed))
    assert found == approx(plain, rel=1e-5)


def test_student_t_keeps_its_digits_where_it_is_nearly_gaussian():
    module, params = derived("multivariate_t").module, {"mu": MEAN, "Sigma": COV}
    gaussian_level = stats.multivariate_normal(MEAN, COV).logpdf(X[0])
    assert module.logpdf(X[0], nu=1e14, **params) == approx(gaussian_level, rel=1e-12)
    data = stats.multivariate_t([0, 0], np.eye(2), df=100).rvs(5000, random_state=2)
    fit = module.fit(data)
    assert fit.loglik > gaussian().fit(data).loglik
    assert fit.params["Sigma"] == approx(em(data, fit.params["nu"])[1], rel=1e-9)


@pytest.mark.parametrize("spread", [0, 1e-9])
def test_a_location_is_found_in_a_column_that_hardly_varies(spread):
    data = HEAVY * [1, 1, spread]
    mu = derived("multivariate_t", "Sigma", "nu").fit(data, Sigma=np.eye(3), nu=3).params["mu"]
    weights = 1 / (3 + ((data - mu) ** 2).sum(1))
    assert mu == approx(weights @ data / weights.sum(), abs=1e-11)


def test_each_entry_finds_its_own_highest_peak():
    data = np.array([[0, 0], [0.1, 0.2], [30, 50], [30.1, -40], [30.2, -40.1], [-50, -40.2]])
    fit = custom("prod(1/(pi*(1 + (x - m)^2)))", "real^l", m="real^l").fit(data)
    grid = np.linspace(-60, 60, 120_001)[:, None, None]
    assert fit.params["m"] == approx(
        grid[np.log1p((data - grid) ** 2).sum(1).argmin(0), 0, 0], 1e-4
    )


def test_a_sum_of_exponentials_does_not_overflow():
    d = custom("exp(b*dot(s, x))/total(exp(b*s))", "counts(1)^l", ("s",), b="real", s="real^l")
    levels = d.module.logpdf(np.eye(3), b=0.4, s=[2000, 2001, 2002])
    assert levels == approx(special.log_softmax([0, 0.4, 0.8]), rel=1e-12)
    b = optimize.brentq(lambda b: special.softmax([0, b, 2 * b]) @ [0, 1, 2] - 1.25, 0, 1)
    assert d.fit(np.eye(3)[[0, 1, 2, 2]], s=[2000, 2001, 2002]).params["b"] == approx(b, rel=1e-8)
    logistic = "factorial(l) * exp(-total(x - m)) / (1 + total(exp(m - x)))^(l + 1)"
    far = custom(logistic, "real^l", m="real^l").module.logpdf([-2000, 0], m=[0, 0])
    assert far == approx(np.log(2) - 4000, rel=1e-14)


@pytest.mark.parametrize(
    ("exponent", "params"),
    [
        ("dot(h, x) - dot(x, P*x)/2 - dot(h, inv(P)*h)/2", {"h": "real^l", "P": "spd^l"}),
        ("dot(m, P*x) - dot(x, P*x)/2 - dot(m, P*m)/2", {"m": "real^l", "P": "spd^l"}),
    ],
)
def test_a_square_that_is_written_out_does_not_cancel(exponent, params):
    d, data = custom(f"sqrt(det(P/(2*pi)))*exp({exponent})", "real^l", **params), np.round(X * 64)
    plain, far = d.fit(data), d.fit(data + 1e9)
    assert far.loglik == approx(gaussian().fit(data).loglik, rel=1e-12)
    for offset in (1e3, 1e5, 1e9):  # h and P become collinear, which leaves no standard errors
        try:
            assert d.fit(data + offset).stderr["P"] == approx(plain.stderr["P"], rel=1e-5)
        except sd.NoSolutionError:
            assert "h" in params and offset > 1e3


def test_a_form_whose_matrix_is_a_product_has_the_right_moments():
    density = "abs(det(eye(l) - W)) * exp(-dot(x, transpose(eye(l) - W)*(eye(l) - W)*x)/(2*s))"
    d = custom(f"{density} / (2*pi*s)^(l/2)", "real^l", ("W",), s="positive", W="real^(l, l)")
    law = d.module.distribution(s=1, W=[[0, 0.6], [0, 0]])
    assert law.cov() == approx(np.array([[1.36, 0.6], [0.6, 1]]))


def test_a_term_that_only_the_origin_has_is_kept():
    density = "w*0^total(x) + (1 - w)*prod(r^x*exp(-r)/factorial(x))"
    d = custom(density, "(0..oo)^l", ("w",), w="unit", r="positive^l")
    assert d.module.logpdf([0, 0], w=0.5, r=[1, 1]) == approx(np.log(0.5 + 0.5 * np.exp(-2)))
    data = np.array([[0, 0]] * 6 + [[2, 1], [3, 4], [0, 2]])
    assert d.fit(data, w=0.5).params["r"].sum() > 3  # the rows of zeros hardly count


@pytest.mark.parametrize(
    ("density", "support", "params", "data", "expected"),
    [
        (
            "prod(r^x*(1 - r)^(1 - x))",
            "(0..1)^l",
            {"r": "[0, 1]^l"},
            [[1, 1, 0], [1, 0, 0]],
            [1, 0.5, 0],
        ),
        (
            "1 + t*prod(1 - 2*x)",
            "unit^l",
            {"t": "[-1, 1]"},
            [[0.1, 0.1], [0.9, 0.8], [0.4, 0.6]],
            1,
        ),
        ("dot(p, x)", "counts(1)^l", {"p": "simplex^l"}, np.eye(3)[[0, 2, 2, 2]], [0.25, 0, 0.75]),
    ],
)
def test_a_maximum_on_a_closed_end_is_found(density, support, params, data, expected):
    fit = custom(density, support, **params).fit(data)
    assert fit.status == "boundary" and next(iter(fit.params.values())) == approx(expected)


def test_a_regression_keeps_its_digits_and_an_exact_one_has_no_maximum():
    params = {"A": "real^(l, k)", "b": "real^k", "s": "positive"}
    d = sd.derive_ml(NORMAL(mu="A*b", Sigma="s*eye(l)", params=params), ["A"])
    years, y = np.arange(2000.0, 2020), X[:20, 0]
    fit = d.fit([y], A=np.vander(years, 3))
    (curve, *_), cov = np.polyfit(years - 2010, y, 2, cov="unscaled")
    assert fit.params["b"][0] == approx(curve, rel=1e-9)
    assert fit.stderr["b"][0] == approx(np.sqrt(cov[0, 0] * fit.params["s"]), rel=1e-4)
    with pytest.raises(sd.NoSolutionError, match="s runs to the edge"):
        d.fit([0.1 + 0.3 * np.arange(20)], A=np.vander(np.arange(20.0), 2))


def test_a_mixture_of_one_component_is_that_component():
    d = custom("total(w*r*exp(-r*x))", "positive", w="simplex^k", r="positive^k")
    assert d.fit([1, 2, 6], k=1).params["r"] == approx([1 / 3], rel=1e-10)


def test_a_maximum_on_a_cusp_is_not_said_to_be_missing():
    d = custom("gamma(l/2)/(2*pi^(l/2)*gamma(l))*exp(-norm(x - m))", "real^l", m="real^l")
    with pytest.raises(sd.NoSolutionError, match=r"was found .* has a cusp"):
        d.fit([[0, 0], [1, 0.1], [-1, 0.1]])


def test_rows_of_counts_with_different_totals_have_no_one_density():
    with pytest.raises(sd.DataError, match="same total"):
        derived("multinomial").module.loglik([[1, 2], [3, 4]], p=[0.5, 0.5])


def spoilt(array, index, value):
    array = np.array(array, dtype=float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("name", "data", "known", "message"),
    [
        ("multivariate_normal", X[:, 0], {}, r"shape \(40,\), but .* needs \(N, l\)"),
        ("multivariate_normal", [], {}, "empty"),
        ("multivariate_normal", spoilt(X, (4, 1), np.nan), {}, r"data\[4, 1\] is missing"),
        ("multivariate_normal", spoilt(X, (0, 2), np.inf), {}, r"data\[0, 2\] is inf"),
        ("multivariate_normal", X * 1e200, {}, "Change their units"),
        ("multivariate_normal", X, {"Sigma": np.eye(2)}, r"\(2, 2\), .* l is 3 by the data"),
        ("multivariate_normal", X, {"Sigma": 1}, r"needs the shape \(l, l\)"),
        ("multivariate_normal", X, {"Sigma": -COV}, "Sigma is not positive definite"),
        ("multivariate_normal", X, {"Sigma": np.ones((3, 3))}, "Sigma is not positive definite"),
        ("multivariate_normal", X, {"Sigma": np.tril(COV)}, "Sigma is not symmetric"),
        ("multivariate_normal", X, {"mu": "abc"}, "no array of real numbers"),
        ("wishart", [COV, -COV], {}, r"data\[1\] is not positive definite"),
        ("wishart", [COV, COV], {"nu": 2}, "needs nu > 2"),
        ("dirichlet", [[0.5, 0.5], [0.3, 0.6]], {}, r"data\[1\] add up to 0.9, .*Divide"),
        ("dirichlet", [[0.5, 0.5], [0, 1]], {}, r"data\[1, 0\] is 0, where the dirichlet density"),
        ("multinomial", [[1, 2], [2, 2]], {}, "add up to 4, not to 3"),
        ("multinomial", [[1.5, 1.5]], {}, "needs an integer"),
        ("categorical", [0, 1, 1], {}, r"np.eye\(l\)\[labels\]"),
    ],
)
def test_faulty_input_is_named(name, data, known, message):
    with pytest.raises(sd.DataError, match=message):
        derived(name, *known).fit(data, **known)


@pytest.mark.parametrize(
    ("density", "params", "message"),
    [
        ("exp(-norm(x - mu)^2/2)/(2*pi)", {"mu": "real^l"}, "has mass 0.3989.* at l = 1"),
        ("exp(-norm(x - mu)^2/2)/sqrt(2*pi)", {"mu": "real^l"}, "has mass 2.50.* at l = 2"),
        ("exp(-(x - mu)^2/2)", {"mu": "real^l"}, "is a vector of l"),
        ("total(x)*exp(-norm(x - mu)^2)", {"mu": "real^l"}, "negative"),
        ("exp(-norm(x - a - b)^2)/pi^(l/2)", {"a": "real^l", "b": "real"}, "not identifiable"),
        ("exp(-total(abs(x - mu)))/2^l", {"mu": "real^l"}, "mu moves a kink"),
        ("exp(-norm(x - mu)^2)/pi^(l/2)", {"mu": "real^l", "l": "1..oo"}, "l is a size"),
    ],
)
def test_a_faulty_model_is_refused(density, params, message):
    with pytest.raises(sd.ModelError, match=message):
        custom(density, "real^l", **params)
