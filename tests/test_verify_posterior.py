"""The checker accepts right posteriors, and is shown wrong ones."""

from dataclasses import replace

import pytest
import sympy as sp
from conftest import inferred, modal, slow

import symdens as sd

F = sd.families
TINY = sp.Rational(1, 10**12)


def waits():
    return inferred(F.exponential, **{"lambda": "gamma"})


def refuted(derivation):
    """The steps and the code. An error in a claim alone also sets it against its line."""
    found = derivation.verify()
    return {name for name, v in found.verdicts.items() if v.status == "refuted"} - {*found.shown}


@pytest.mark.parametrize(
    ("family", "prior"),
    [
        (F.binomial, {"p": "beta"}),
        (F.poisson, {"lambda": "jeffreys"}),
        (F.pareto, {"x_m": "conjugate"}),
        slow(F.von_mises, {"mu": "von_mises"}),
        slow(F.normal, {"mu": "uniform"}),
        slow(F.laplace, {"mu": "normal"}),
        slow(F.binomial, {"n": sd.Family("1/20", support="1..20")}),
        (sd.Family("1/t", support="1..t", params={"t": "1..oo"}), {"t": "flat"}),
        slow(F.cauchy(gamma=1), {"mu": "cauchy(mu=30, gamma=1/10)"}),
    ],
)
def test_right_derivations_verify(family, prior):
    for derivation in (inferred(family, **prior), modal(family, **prior)):
        assert (verification := derivation.verify()).ok, str(verification)


def planted(d, change):
    """The derivation with every claim that `change` alters, and the names of those steps."""
    steps = [replace(step, claims=tuple(map(change, step.claims))) for step in d.steps]
    changed = {
        f"step {i}" for i, (a, b) in enumerate(zip(steps, d.steps, strict=True), 1) if a != b
    }
    return type(d)(replace(d.record, steps=tuple(steps)), d.source), changed


def test_a_tiny_error_in_each_result_is_found():
    def change(claim):
        kind = type(claim).__name__
        keep = kind != "Quantity" or claim.kind == "predictive.density"
        return claim if keep else replace(claim, value=claim.value * (1 + TINY))

    wrong, steps = planted(waits(), change)
    assert len(steps) == 6 and refuted(wrong) == steps


def test_a_tiny_error_in_a_density_or_a_prior_is_found():
    d = inferred(F.poisson, **{"lambda": "jeffreys"})
    (rate,) = d.record.unknowns

    def change(claim):
        kind = type(claim).__name__
        if kind in ("Bayes", "Jeffreys"):
            return replace(claim, density=claim.density * rate**TINY)
        if kind == "Quantity" and claim.kind == "predictive.density":
            return replace(claim, value=claim.value * (1 + TINY))
        return replace(claim, mean=claim.mean + TINY * rate) if kind == "LogPosterior" else claim

    wrong, steps = planted(d, change)
    assert len(steps) == 4 and refuted(wrong) == steps


def test_a_wrong_limit_or_moment_of_the_likelihood_is_found():
    def change(claim):
        field = {"Limit": "value", "Moments": "variance"}.get(type(claim).__name__)
        return replace(claim, **{field: getattr(claim, field) + TINY}) if field else claim

    for d in (modal(F.normal, mu="normal"), inferred(F.normal, mu="uniform")):
        wrong, steps = planted(d, change)
        assert steps and refuted(wrong) == steps


@pytest.mark.parametrize(
    ("old", "new", "checks"),
    [
        ('"alpha_N": N + alpha_0', '"alpha_N": N + alpha_0 + 1e-6', {"fit"}),
        ('"alpha_N": N + alpha_0', '"alpha_N": 2*N + alpha_0', {"fit", "calibration"}),
        ('"variance lambda_": ', '"variance lambda_": 1.000001*', {"fit"}),
        (
            "    return infer(MODEL, data, known)",
            "    p = infer(MODEL, data, known)\n"
            "    p.update = lambda more: infer(MODEL, more, known)\n"
            "    return p",
            {"update"},
        ),
        (
            "    return infer(MODEL, data, known)",
            "    p = infer(MODEL, data, known)\n"
            "    p.rvs = lambda *a, rvs=p.rvs: {k: 1.05*v for k, v in rvs(*a).items()}\n"
            "    return p",
            {"draws"},
        ),
    ],
)
def test_an_error_in_the_generated_code_is_found(old, new, checks):
    d = waits()
    assert old in d.source
    assert refuted(sd.PosteriorDerivation(d.record, d.source.replace(old, new))) == checks


@pytest.mark.parametrize(
    ("name", "claim", "right"),
    [
        ("posterior.mean", "(alpha_0 + N)/(beta_0 + sum(x))", True),
        ("posterior.mean.lambda", "(alpha_0 + N - 1)/(beta_0 + sum(x))", False),
        ("posterior.variance", "alpha_N/beta_N^2 * (1 + 1e-15)", False),
        (
            "posterior.density",
            "beta_N^alpha_N*lambda^(alpha_N - 1)*exp(-beta_N*lambda)/gamma(alpha_N)",
            True,
        ),
        ("posterior.density", "lambda^(alpha_N - 1)*exp(-beta_N*lambda)", False),
        ("predictive.density", "alpha_N*beta_N^alpha_N/(beta_N + x)^(alpha_N + 1)", True),
        ("predictive.density", "alpha_N/beta_N*exp(-alpha_N*x/beta_N)", False),
        ("predictive.mean", "beta_N/(alpha_N - 1)", True),
        ("predictive.mean", "beta_N/alpha_N", False),
        (
            "log_evidence",
            "log(gamma(alpha_N)*beta_0^alpha_0/(gamma(alpha_0)*beta_N^alpha_N))",
            True,
        ),
        ("log_evidence", "log(gamma(alpha_N)/beta_N^alpha_N)", False),
        ("beta_N", "beta_0 + sum(x)", True),
        ("beta_N", "beta_0 + mean(x)", False),
        ("alpha_N", "alpha_0 + min(N, 9)", False),
    ],
)
def test_claims_about_a_posterior(name, claim, right):
    verdict = waits().check(name, claim)
    assert verdict.ok if right else verdict.status == "refuted" and verdict.counterexample


def test_a_claim_is_judged_where_nothing_was_derived():
    d = inferred(F.cauchy(gamma=1), mu="flat")
    assert d.check("posterior.mean", "mean(x)").status == "refuted"  # though it holds for N = 2
    assert inferred(F.laplace(mu=0), b="inverse_gamma").check("predictive.mean", "0").ok


def test_claims_that_make_no_sense_are_refused():
    for name, claim, message in [
        ("posterior.mode", "1", "The results are: log_evidence, posterior.density"),
        ("posterior.mean", "lambda", "does not depend on lambda"),
        ("posterior.mean", "x", "on its own"),
        ("alpha_N", "alpha_N", "itself"),
    ]:
        with pytest.raises(sd.ModelError, match=message):
            waits().check(name, claim)


def test_a_predictive_density_is_compared_beyond_the_data():
    d = inferred(F.uniform(a=0, b="t", params={"t": "positive"}), t="pareto")
    assert d.check("predictive.density", "alpha_N/((alpha_N + 1)*x_m_N)").status == "refuted"
    assert d.check(
        "predictive.density", "alpha_N*x_m_N^alpha_N/((alpha_N + 1)*max(x, x_m_N)^(alpha_N + 1))"
    )


def test_a_log_posterior_that_leaves_out_a_jump_is_not_proved():
    d = inferred(F.normal(sigma=1), mu="Piecewise((1, mu < 0), (5, True))")

    def change(claim):
        return (
            replace(claim, mean=d.record.mean) if type(claim).__name__ == "LogPosterior" else claim
        )

    wrong, steps = planted(d, change)
    assert refuted(wrong) == steps != set()


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("p.update = lambda more: refuse()", "update"),
        ("len(data) == 4 and refuse()", "fit"),
    ],
)
def test_a_false_refusal_does_not_pass(fault, check):
    d = waits()
    source = d.source.replace(
        "return infer(MODEL, data, known)", f"p = infer(MODEL, data, known); {fault}; return p"
    )
    source += "from .runtime import NoSolutionError\ndef refuse(): raise NoSolutionError('No.')\n"
    assert not sd.PosteriorDerivation(d.record, source).verify().verdicts[check].ok
