"""The checker passes right derivations of arrays, and finds errors that are planted in them."""

from dataclasses import replace
from functools import cache

import pytest
import sympy as sp
from conftest import derived, python

import symdens as sd
from symdens.algebra.arrays.nodes import Trace, Transpose
from symdens.record.steps import Formula, LogLikelihood, N, Quantity, Rule, Score, Stationary
from symdens.runtime.arrays import shapes

SHARES = {"p": "simplex^l"}
NORMAL = sd.families.multivariate_normal
OFF = 1 + sp.Rational(1, 10**20)


@cache
def inferred(name, *known):
    return sd.derive_posterior(name, known=known)


@cache
def verifier(d):
    return d._verifier(0)


def claims(d, kind):
    return [claim for step in d.steps for claim in step.claims if isinstance(claim, kind)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: derived("dirichlet"),
        lambda: derived("categorical"),
        lambda: sd.derive_ml(NORMAL(Sigma="c*Sigma"), ["Sigma"]),
        lambda: sd.derive_map("multinomial"),
        lambda: sd.derive_map(NORMAL, {"mu": "multivariate_normal"}),
        lambda: sd.derive_posterior(NORMAL(Sigma="inv(Lambda)"), {"Lambda": "wishart"}),
    ],
)
def test_a_right_derivation_is_checked_and_never_called_proved(make):
    assert {verdict.status for verdict in make().verify(seed=3).verdicts.values()} == {"checked"}


@pytest.mark.parametrize(
    ("name", "kind", "field"),
    [
        ("multivariate_normal", Rule, "value"),
        ("multivariate_normal", LogLikelihood, "mean"),
        ("multivariate_normal", Score, "mean"),
        ("multivariate_normal", Formula, "value"),
        ("multinomial", Score, "mean"),
        ("multinomial", Formula, "value"),
        ("dirichlet", Stationary, "slope"),
    ],
)
def test_an_error_in_the_twentieth_digit_of_a_step_is_refuted(name, kind, field):
    judge = verifier(d := derived(name)).claim
    assert claims(d, kind)
    for claim in claims(d, kind):
        assert judge(claim).status == "checked"
        assert judge(replace(claim, **{field: getattr(claim, field) * OFF})).status == "refuted"


def test_an_error_that_sizes_one_and_two_hide_is_refuted():
    d = derived("multivariate_normal")
    size, (claim,) = d.family.sizes["l"], claims(d, LogLikelihood)
    wrong = replace(claim, mean=claim.mean + (size - 1) * (size - 2))
    assert verifier(d).claim(wrong).status == "refuted"


def test_a_formula_that_holds_for_one_total_only_is_refuted():
    assert derived("multinomial").check("p", "mean(x)/5").status == "refuted"
    with pytest.raises(sd.ModelError, match="has mass"):
        sd.derive_ml(sd.Family("120*prod(p^x/factorial(x))", support="counts(n)^l", params=SHARES))


def test_a_marginal_that_is_right_at_its_centre_only_is_refuted():
    d = inferred("multivariate_normal")
    claim, centre = d.record.quantities["posterior.density.mu"], next(iter(d.record.updates))
    gap = claim.unknown - centre
    wrong = replace(claim, value=claim.value * (1 + Trace(Transpose(gap) * gap)))
    assert verifier(d).claim(wrong).status == "refuted"


def test_a_moment_that_is_wrongly_missing_is_found(monkeypatch):
    monkeypatch.setattr(shapes.Dirichlet, "var", lambda self: self.alpha * float("nan"))
    assert inferred("multinomial")._verifier(0).checks()["fit"]().status == "refuted"


def test_a_prior_is_checked_where_its_design_has_full_rank():
    params = {"A": "real^(l, k)", "b": "real^k", "s": "positive"}
    assert sd.derive_posterior(
        NORMAL(mu="A*b", Sigma="s*eye(l)", params=params), known="A"
    ).verify()


def test_factors_in_the_wrong_order_are_refuted():
    d = derived("multivariate_normal")
    rule = next(each for each in claims(d, Rule) if "cov_x" in str(each.of))
    first, middle, _ = rule.value.args_cnc()[1]
    wrong = replace(rule, value=-Transpose(first) * first * middle)
    assert verifier(d).claim(wrong).status == "refuted"


@pytest.mark.parametrize("name", ["multivariate_normal", "multinomial"])
def test_an_error_in_any_result_of_a_posterior_is_refuted(name):
    d = inferred(name)
    assert len(claims(d, Quantity)) >= 7
    for claim in claims(d, Quantity):
        wrong = replace(claim, value=claim.value * (1 + 1 / (100 * N)))
        assert verifier(d).claim(wrong).status == "refuted", claim.kind


@pytest.mark.parametrize(
    ("make", "right", "wrong", "check"),
    [
        (lambda: derived("multivariate_normal"), "Sigma = cov_x", "Sigma = cov_x*1.000001", "fit"),
        (lambda: derived("multivariate_normal"), "spread=Sigma", "spread=1.2*Sigma", "rvs"),
        (lambda: derived("multinomial"), "total(xlogy(x, p))", "total(xlogy(p, x))", "logpdf"),
        (lambda: derived("multinomial"), '"p": mean_x/p', '"p": 2*mean_x/p', "score"),
        (lambda: inferred("multinomial"), "N*mean_x + alpha_0", "N*mean_x + 2*alpha_0", "fit"),
        (
            lambda: inferred("multinomial"),
            "Dirichlet(alpha=alpha_N",
            "Dirichlet(alpha=2*alpha_N",
            "draws",
        ),
    ],
)
def test_an_error_in_the_generated_code_is_found(make, right, wrong, check):
    d = make()
    head, found, tail = d.source.rpartition(right)
    assert found
    spoilt = type(d)(d.record, head + wrong + tail)
    assert spoilt._verifier(0).checks()[check]().status == "refuted"


@pytest.mark.parametrize(
    ("make", "name", "right", "wrong"),
    [
        (lambda: derived("multivariate_normal"), "mu", "sum(x)/N", "sum(x)/(N + 1)"),
        (lambda: derived("multivariate_normal"), "Sigma", "cov(x)", "diag(var(x))"),
        (lambda: derived("multinomial"), "p", "sum(x)/total(sum(x))", "mean(x)/l"),
        (
            lambda: inferred("multinomial"),
            "posterior.mean",
            "(alpha_0 + sum(x))/(sum(alpha_0) + N*n)",
            "(alpha_0 + sum(x))/(sum(alpha_0) + N)",
        ),
        (
            lambda: inferred("multivariate_normal", "Sigma"),
            "predictive.variance",
            "Sigma + inv(N*inv(Sigma) + inv(Sigma_0))",
            "Sigma + Sigma*inv(Sigma + Sigma_N)*Sigma_N",
        ),
        (
            lambda: inferred("multivariate_normal", "Sigma"),
            "mu_N",
            "mu_0 + Sigma_0*inv(Sigma_0 + Sigma/N)*(mean(x) - mu_0)",
            "mu_0 + inv(Sigma_0 + Sigma/N)*Sigma_0*(mean(x) - mu_0)",
        ),
    ],
)
def test_a_users_claim_is_judged(make, name, right, wrong):
    assert make().check(name, right).status == "checked"
    verdict = make().check(name, wrong)
    assert verdict.status == "refuted" and verdict.counterexample.data


def test_a_claim_of_the_wrong_shape_is_refused():
    with pytest.raises(sd.ModelError, match="the claim is a number"):
        derived("multivariate_normal").check("Sigma", "mean(transpose(x)*x)")


def test_the_command_line_writes_a_package_that_stands_alone(tmp_path):
    density = "exp(-norm(x - mu)^2/(2*s))/(2*pi*s)^(l/2)"
    options = ["--support", "real^l", "--param", "mu:real^l", "--param", "s:positive"]
    done = python("-m", "symdens", "derive", "ml", density, *options, "--out", tmp_path / "made")
    assert done.returncode == 0, done.stderr
    script = (
        "import sys; from made import custom_ml as m; print(m.fit([[0, 1], [2, 5]]).params['s'])"
    )
    done = python(
        "-c", script + "; assert not {'symdens', 'sympy'} & set(sys.modules)", cwd=tmp_path
    )
    assert (done.returncode, done.stdout) == (0, "2.5\n")
