"""Modes and posteriors of vectors and matrices, against textbook updates and SciPy's densities."""

import pickle
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

import symdens as sd

NORMAL = sd.families.multivariate_normal
COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
PSI, CENTRE = np.diag([1.0, 2, 3]) + 0.4, np.array([0.5, -1, 2])
X = np.random.default_rng(0).multivariate_normal([1, -2, 3], COV, 12)
NEW, MEAN = X[:3] + 0.7, X.mean(0)
NIW = {"mu_0": CENTRE, "kappa_0": 2, "nu_0": 5, "Psi_0": PSI}
COUNTS = np.random.default_rng(0).multinomial(6, [0.2, 0.3, 0.5], 9)
inv = np.linalg.inv


@cache
def inferred(method, name="multivariate_normal", known=(), values=(), **prior):
    family = sd.families.get(name)(**dict(values))
    return getattr(sd, f"derive_{method}")(family, prior or "conjugate", known)


def squares(centre):
    return (X - centre).T @ (X - centre)


def niw(x):
    n, mean = len(x), x.mean(0)
    psi = PSI + (x - mean).T @ (x - mean) + 2 * n / (2 + n) * np.outer(mean - CENTRE, mean - CENTRE)
    return (2 * CENTRE + n * mean) / (2 + n), 2 + n, 5 + n, psi


def test_a_gaussian_prior_on_the_mean_adds_precisions():
    known = {"Sigma": COV, "mu_0": CENTRE, "Sigma_0": PSI}
    d = inferred("posterior", mu="multivariate_normal")
    posterior, cov = d.fit(X, **known), inv(12 * inv(COV) + inv(PSI))
    mean = cov @ (12 * inv(COV) @ MEAN + inv(PSI) @ CENTRE)
    assert d.closed_form and d.distributions["predictive"].family == "multivariate_normal"
    assert posterior.mean["mu"] == approx(mean, rel=1e-13)
    assert posterior.marginal().cov() == approx(cov, rel=1e-13)
    assert posterior.interval(0.9)["mu"][1] == approx(
        stats.norm.ppf(0.95, mean, np.diag(cov) ** 0.5)
    )
    predictive = stats.multivariate_normal(mean, COV + cov)
    assert posterior.predictive.pdf(NEW) == approx(predictive.pdf(NEW), rel=1e-12)
    whole = np.kron(np.eye(12), COV) + np.kron(np.ones((12, 12)), PSI)
    evidence = stats.multivariate_normal(np.tile(CENTRE, 12), whole).logpdf(X.ravel())
    assert posterior.log_evidence == approx(evidence, rel=1e-13)
    mode = inferred("map", mu="multivariate_normal").fit(X, **known)
    assert mode.params["mu"] == approx(mean, rel=1e-13) and mode.cov == approx(cov, rel=1e-8)


@pytest.mark.parametrize("precision", [False, True])
def test_a_wishart_prior_adds_the_squares(precision):
    psi, mu = PSI + squares(CENTRE), CENTRE
    if precision:
        options = {"values": (("Sigma", "inv(Lambda)"),), "Lambda": "wishart"}
        known, name, at = {"V_0": inv(PSI)}, "Lambda", inv(COV)
        before, after = stats.wishart(5, inv(PSI)), stats.wishart(17, inv(psi))
    else:
        options, known, name, at = {"Sigma": "inverse_wishart"}, {"Psi_0": PSI}, "Sigma", COV
        before, after = stats.invwishart(5, PSI), stats.invwishart(17, psi)
    posterior = inferred("posterior", **options).fit(X, mu=mu, nu_0=5, **known)
    assert posterior.mean[name] == approx(after.mean(), rel=1e-12)
    assert posterior.variance[name] == approx(after.var(), rel=1e-12)
    assert posterior.logpdf(**{name: at}) == approx(after.logpdf(at), rel=1e-12)
    loglik = stats.multivariate_normal(mu, COV).logpdf(X).sum()
    assert posterior.log_evidence == approx(loglik + before.logpdf(at) - after.logpdf(at), 1e-12)
    predictive = stats.multivariate_t(mu, psi / 15, df=15)
    assert posterior.predictive.logpdf(NEW) == approx(predictive.logpdf(NEW), rel=1e-12)
    mode = inferred("map", **options).fit(X, mu=mu, nu_0=5, **known)
    assert mode.params[name] == approx(after.mode(), rel=1e-12)


@pytest.mark.parametrize(
    "prior",
    [{}, {"mu": "multivariate_normal(Sigma=Sigma/kappa_0)", "Sigma": "inverse_wishart"}],
    ids=["constructed", "given"],
)
def test_the_normal_inverse_wishart_has_a_student_predictive(prior):
    d, (mu, kappa, nu, psi) = inferred("posterior", **prior), niw(X)
    posterior = d.fit(X, **NIW)
    assert d.distributions["predictive"].family == "multivariate_t"
    for found, value in zip(posterior.params.values(), (mu, kappa, nu, psi), strict=True):
        assert found == approx(value, rel=1e-13)
    scale = psi * (kappa + 1) / (kappa * (nu - 2))
    predictive = stats.multivariate_t(mu, scale, df=nu - 2)
    assert posterior.predictive.logpdf(NEW) == approx(predictive.logpdf(NEW), rel=1e-12)
    assert posterior.predictive.cov() == approx(scale * (nu - 2) / (nu - 4), rel=1e-10)
    widths = np.sqrt(np.diag(psi) / (kappa * (nu - 2)))
    assert posterior.interval()["mu"][0] == approx(stats.t.ppf(0.025, nu - 2, mu, widths), 1e-9)

    def joint(centre, count, freedom, scatter):
        given = stats.multivariate_normal(centre, COV / count).logpdf(MEAN)
        return given + stats.invwishart(freedom, scatter).logpdf(COV)

    assert posterior.logpdf(mu=MEAN, Sigma=COV) == approx(joint(*niw(X)), rel=1e-12)
    loglik = stats.multivariate_normal(MEAN, COV).logpdf(X).sum()
    assert posterior.log_evidence == approx(loglik + joint(*NIW.values()) - joint(*niw(X)), 1e-12)
    mode = inferred("map", **prior).fit(X, **NIW).params
    assert mode["mu"] == approx(mu) and mode["Sigma"] == approx(psi / (nu + 5), rel=1e-12)


def test_joint_draws_have_the_conditional_spread():
    draws = inferred("posterior").fit(X, **NIW).rvs(20_000, 0)
    mu, kappa, *_ = niw(X)
    gaps = (draws["mu"] - mu)[..., None]
    q = kappa * (gaps.mT @ np.linalg.solve(draws["Sigma"], gaps)).ravel()
    assert stats.kstest(q, stats.chi2(3).cdf).pvalue > 1e-4


def test_updates_add_up_from_the_prior_and_keep_their_digits_far_from_zero():
    data, known = np.round(X * 64) / 64, NIW | {"mu_0": CENTRE + 2**30}
    posterior = inferred("posterior").fit([], **known)
    assert (posterior.n, posterior.log_evidence) == (0, approx(0, abs=1e-12))
    for part in (data[:4], data[4:4], data[4:8]):
        posterior = pickle.loads(pickle.dumps(posterior.update(part + 2**30)))
    assert posterior.params["Psi_N"] == approx(niw(data[:8])[3], rel=1e-13)
    with pytest.raises(sd.DataError, match="shape"):
        posterior.update(X[:, :2])


@pytest.mark.parametrize("scale", [1e-3, 1, 50])
def test_an_update_follows_weights_of_any_total(scale):
    w = scale * np.arange(1.0, 13)
    posterior = inferred("posterior").fit(X[:5], weights=w[:5], **NIW).update(X[5:], weights=w[5:])
    n, gap = w.sum(), np.average(X, 0, w) - CENTRE
    scatter = n * np.cov(X.T, aweights=w, ddof=0) + 2 * n / (2 + n) * np.outer(gap, gap)
    assert posterior.params["mu_N"] == approx(CENTRE + n / (2 + n) * gap, rel=1e-12)
    assert posterior.params["Psi_N"] == approx(PSI + scatter, rel=1e-12)
    with pytest.raises(TypeError, match="kappa_0"):
        posterior.update(X, kappa_0=9)


def test_an_improper_prior_needs_enough_data_and_has_no_evidence():
    d = inferred("posterior", mu="flat", Sigma="det(Sigma)^(-(l + 1)/2)")
    assert d.fit(X).mean["Sigma"] == approx(squares(MEAN) / (11 - 4), rel=1e-12)
    with pytest.raises(sd.NoSolutionError, match="improper"):
        d.fit(X[:3])
    with pytest.raises(sd.NoSolutionError, match="no evidence"):
        _ = d.fit(X).log_evidence


def test_a_scalar_and_a_vector_are_integrated_in_turn():
    d = inferred("posterior", values=(("Sigma", "s*eye(l)"),))
    posterior = d.fit(X, mu_0=CENTRE, kappa_0=2, alpha_0=3, beta_0=1.5)
    beta = 1.5 + np.trace(niw(X)[3] - PSI) / 2
    assert posterior.interval()["s"] == approx(stats.invgamma(21, scale=beta).interval(0.95))
    predictive = stats.multivariate_t(niw(X)[0], np.eye(3) * beta / 21 * 15 / 14, df=42)
    assert posterior.predictive.pdf(NEW) == approx(predictive.pdf(NEW), rel=1e-12)


def test_dirichlet_multinomial():
    before = np.array([1.5, 2, 0.7])
    after, posterior = before + COUNTS.sum(0), inferred("posterior", "multinomial")
    posterior = posterior.fit(COUNTS, alpha_0=before)
    assert posterior.mean["p"] == approx(stats.dirichlet.mean(after), rel=1e-13)
    assert posterior.variance["p"] == approx(stats.dirichlet.var(after), rel=1e-13)
    peer = stats.dirichlet_multinomial(after, 6)
    assert posterior.predictive.pdf(COUNTS) == approx(peer.pmf(COUNTS), rel=1e-12)
    assert posterior.predictive.cov() == approx(peer.cov(), rel=1e-12)
    alphas = before + np.cumsum(COUNTS, 0) - COUNTS  # each row given those before it
    evidence = stats.dirichlet_multinomial.logpmf(COUNTS, alphas, 6).sum()
    assert posterior.log_evidence == approx(evidence, rel=1e-13)
    mode = inferred("map", "multinomial").fit(COUNTS, alpha_0=before)
    assert mode.params["p"] == approx((after - 1) / (after - 1).sum(), rel=1e-13)


def test_the_predictive_of_a_category_is_laplaces_rule():
    posterior = inferred("posterior", "categorical").fit(np.eye(3)[[0, 0, 2]], alpha_0=[1, 1, 1])
    assert posterior.predictive.pdf(np.eye(3)) == approx([3 / 6, 1 / 6, 2 / 6])


@pytest.mark.parametrize("alpha", [[0.5, 0.5, 0.5], [0.1, 0.1, 0.1]])
def test_a_dirichlet_posterior_with_a_pole_has_no_mode(alpha):
    with pytest.raises(sd.NoSolutionError):
        inferred("map", "categorical").fit([[1, 0, 0]], alpha_0=alpha)


def test_a_prior_that_is_not_conjugate_gives_a_mode_and_no_posterior():
    prior = {"mu": "multivariate_t"}
    known = {"Sigma": COV, "mu_0": CENTRE, "Sigma_0": PSI, "nu_0": 3}
    fit, before = sd.derive_map(NORMAL, prior).fit(X, **known), stats.multivariate_t(CENTRE, PSI, 3)

    def depth(mu):
        return -stats.multivariate_normal(mu, COV).logpdf(X).sum() - before.logpdf(mu)

    assert fit.params["mu"] == approx(optimize.minimize(depth, MEAN).x, abs=1e-5)
    with pytest.raises(sd.ModelError, match="Use derive_map"):
        sd.derive_posterior(NORMAL, prior)


def test_a_mode_is_found_from_one_observation_on_an_axis():
    d = sd.derive_map(NORMAL(Sigma="eye(l)"), {"mu": "(1 + 100*norm(mu)^2)^(-3)"})
    root = optimize.brentq(lambda m: 6 - m - 600 * m / (1 + 100 * m**2), 0, 0.05, xtol=1e-15)
    assert d.fit([[6, 0]]).params["mu"] == approx([root, 0], abs=1e-11)


def test_a_prior_of_ones_own_may_name_its_size_differently():
    prior = sd.Family(
        "exp(-tau*norm(w)^2/2) * (tau/(2*pi))^(d/2)",
        support="real^d",
        params={"tau": "positive"},
        variable="w",
    )
    posterior = sd.derive_posterior(NORMAL, {"mu": prior}).fit(X, Sigma=COV, tau=2)
    expected = np.linalg.solve(12 * inv(COV) + 2 * np.eye(3), 12 * inv(COV) @ MEAN)
    assert posterior.mean["mu"] == approx(expected, rel=1e-12)


def test_the_multivariate_gamma_is_scipys():
    d = inferred("posterior", "wishart", ("nu",))
    data = stats.wishart(6, COV).rvs(1, np.random.default_rng(0))[None]
    gammas = [special.multigammaln(a / 2, 3) for a in (11, 5, 6)]
    sizes = [np.linalg.slogdet(m)[1] for m in (PSI, data[0], PSI + data[0])]
    expected = gammas[0] - gammas[1] - gammas[2] + np.dot([2.5, 1, -5.5], sizes)
    assert d.fit(data, nu=6, nu_0=5, Psi_0=PSI).log_evidence == approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"mu": "jeffreys"}, "as a formula"),
        ({"mu": "normal"}, "Give an array one domain"),
        ({"Sigma": "dirichlet"}, "Give an array one domain"),
        ({"mu": "total(mu)"}, "negative"),
        ({"mu": "2*mu"}, "is a vector"),
    ],
)
def test_a_faulty_prior_is_refused(prior, message):
    with pytest.raises(sd.ModelError, match=message):
        sd.derive_map(NORMAL, prior)
