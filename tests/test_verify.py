"""The checker accepts what is true, and finds each error that is planted for it."""

import ast
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from conftest import derived, exact_peak, mp

import symdens as sd

TINY = sp.Rational(1, 10**15)
LINDLEY = "(1 - mean(x) + sqrt(mean(x)^2 + 6*mean(x) + 1)) / (2*mean(x))"


@pytest.mark.parametrize(
    ("family", "name", "claim"),
    [
        ("exponential", "lambda", "N/sum(x)"),
        ("normal", "mu", "sum(x)/N"),
        ("normal", "sigma", "sqrt(mean(x^2) - mean(x)^2)"),
        ("lindley", "theta", LINDLEY),
        ("uniform", "b", "max(x)"),
        ("laplace", "mu", "median(x)"),
        ("gamma", "beta", "alpha/mean(x)"),
        ("gamma", "alpha", "beta*mean(x)"),
    ],
)
def test_a_rearranged_formula_is_proved(family, name, claim):
    assert derived(family).check(name, claim).status == "proved"


@pytest.mark.parametrize(
    ("family", "name", "claim"),
    [
        ("normal", "sigma", "sqrt(sum((x - mu)^2)/N)"),
        ("pareto", "alpha", "N/sum(log(x/min(x)))"),
        ("uniform", "a", "-max(-x)"),
        ("lindley", "theta", "4/(mean(x) - 1 + sqrt(mean(x)^2 + 6*mean(x) + 1))"),
        ("weibull", "shape", "1/(sum(x^shape*log(x))/sum(x^shape) - mean(log(x)))"),
    ],
)
def test_another_true_formula_is_accepted(family, name, claim):
    assert derived(family).check(name, claim).ok


def mean(values):
    return mp.fsum(values) / len(values)


def spread(x):
    return mean((x - mean(x)) ** 2)


def gamma_shape(x):
    gap = mp.log(mean(x)) - mean([mp.log(each) for each in x])
    return mp.findroot(lambda a: mp.log(a) - mp.digamma(a) - gap, 0.5 / gap)


def lindley_rate(x):
    return mp.findroot(lambda t: 2 / t - 1 / (1 + t) - mean(x), 1.5 / mean(x))


OFF = 1 + mp.mpf("1e-15")
# The claim as text, what it gives for a sample, and the estimate for that sample.
# fmt: off
FALSE = [
    ("lindley", "theta", "2/mean(x)", lambda x: 2 / mean(x), lindley_rate),
    ("normal", "sigma", "sqrt(sum((x - mu)^2)/(N - 1))",
     lambda x: mp.sqrt(spread(x) * len(x) / (len(x) - 1)), lambda x: mp.sqrt(spread(x))),
    ("normal", "mu", "median(x)", np.median, mean),
    ("normal", "mu", "abs(mean(x))", lambda x: abs(mean(x)), mean),
    ("laplace", "mu", "mean(x)", mean, np.median),
    ("uniform", "b", "max(x)*(N + 1)/N", lambda x: max(x) * (len(x) + 1) / len(x), max),
    ("uniform", "b", "mean(x)", mean, max),
    ("gamma", "alpha", "mean(x)^2/(mean(x^2) - mean(x)^2)",
     lambda x: mean(x) ** 2 / spread(x), gamma_shape),
    ("gamma", "beta", "mean(x)/alpha",
     lambda x: mean(x) / gamma_shape(x), lambda x: gamma_shape(x) / mean(x)),
    ("normal", "mu", "mean(x) + 1e-15", lambda x: mean(x) + OFF - 1, mean),
    ("lindley", "theta", f"(1 + 1e-15)*{LINDLEY}", lambda x: OFF * lindley_rate(x), lindley_rate),
    ("uniform", "b", "(1 + 1e-15)*max(x)", lambda x: OFF * max(x), max),
    ("gamma", "alpha", "(1 + 1e-15)*beta*mean(x)", lambda x: OFF * gamma_shape(x), gamma_shape),
]
# fmt: on


@pytest.mark.parametrize(
    ("family", "name", "claim", "claimed", "actual"), FALSE, ids=[row[2] for row in FALSE]
)
def test_a_false_claim_has_a_small_counterexample_that_can_be_recomputed(
    family, name, claim, claimed, actual
):
    verdict = derived(family).check(name, claim)
    assert verdict.status == "refuted" and not verdict
    found = verdict.counterexample
    x = np.array([mp.mpf(each) for each in found.data])
    assert len(x) <= 5 and found.claimed in str(verdict)
    slack = min(abs(claimed(x) - actual(x)) / 10, 1e-8)
    assert abs(mp.mpf(found.claimed) - claimed(x)) < slack
    assert abs(mp.mpf(found.actual) - actual(x)) < slack


def test_a_claim_is_judged_where_nothing_has_a_formula():
    found = derived("logistic").check("mu", "mean(x)").counterexample
    x = [mp.mpf(each) for each in found.data]
    peak, *_ = exact_peak(
        lambda mu, s: -mp.fsum(mp.log(s * mp.cosh((each - mu) / (2 * s)) ** 2) for each in x),
        {"mu": mean(x), "s": mp.sqrt(spread(np.array(x))) / 2},
    )
    assert float(found.actual) == pytest.approx(peak["mu"], rel=1e-9)


def test_a_counterexample_gives_the_known_parameters():
    d = derived("gamma", "alpha")
    assert d.check("beta", "alpha/mean(x)").status == "proved"
    found = d.check("beta", "(alpha + 1)/mean(x)").counterexample
    expected = float(found.constants["alpha"]) / np.mean([float(each) for each in found.data])
    assert float(found.actual) == pytest.approx(expected, rel=1e-9)


def test_a_claim_that_is_not_a_real_number_is_refuted():
    assert derived("normal").check("sigma", "sqrt(mean(x)^2 - mean(x^2))").status == "refuted"


@pytest.mark.parametrize(
    ("name", "claim", "words"),
    [
        ("sigm", "1", "Did you mean 'sigma'"),
        ("mu", "x", "x on its own"),
        ("mu", "mean(y)", "'y' is not declared"),
        ("mu", "mean(x", "bracket"),
        ("mu", "avg(x)", "'avg' is not a known function"),
    ],
)
def test_a_bad_claim_says_what_is_wrong(name, claim, words):
    with pytest.raises(sd.ModelError, match=words):
        derived("normal").check(name, claim)


def assert_refuted(d, check, folder):
    verification = d.verify()
    assert verification.verdicts[check].status == "refuted", str(verification)
    assert not verification.ok
    with pytest.raises(sd.SymdensError, match=f"Only verified code is written.*{check} is refuted"):
        d.write(folder)
    assert not any(folder.iterdir())


def step_with(record, kind):
    """The number of the first step that makes this kind of claim, and that claim."""
    for number, step in enumerate(record.steps, 1):
        for claim in step.claims:
            if type(claim).__name__ == kind:
                return number, claim
    raise AssertionError(f"No step claims {kind}.")


@pytest.mark.parametrize(
    ("family", "kind", "field"),
    [
        ("lindley", "LogLikelihood", "mean"),
        ("lindley", "Score", "mean"),
        ("lindley", "Formula", "value"),
        ("uniform", "Formula", "value"),
        ("chi_squared", "Stationary", "slope"),
        ("chi_squared", "Stationary", "expression"),
    ],
)
def test_a_tiny_error_in_a_step_is_found(family, kind, field, tmp_path):
    d = derived(family)
    number, claim = step_with(d.record, kind)
    wrong, steps = replace(claim, **{field: getattr(claim, field) + TINY}), list(d.steps)
    steps[number - 1] = replace(steps[number - 1], claims=(wrong,))
    planted = sd.PointDerivation(replace(d.record, steps=tuple(steps)), d.source)
    assert_refuted(planted, f"step {number}", tmp_path)
    assert "refuted" in str(planted)


def test_the_other_root_is_refuted_though_it_solves_the_equation(tmp_path):
    d = derived("lindley")
    number, claim = step_with(d.record, "Formula")
    other = claim.value.replace(lambda e: e.is_Pow and e.exp == sp.S.Half, lambda e: -e)
    steps = list(d.steps)
    steps[number - 1] = replace(steps[number - 1], claims=(replace(claim, value=other),))
    planted = sd.PointDerivation(replace(d.record, steps=tuple(steps)), d.source)
    assert_refuted(planted, f"step {number}", tmp_path)


def test_a_tiny_error_in_the_mass_is_found(tmp_path):
    d = derived("exponential")
    heavy = sd.Family(
        d.family.density * (1 + TINY), support="[0, oo)", params={"lambda": "positive"}
    )
    planted = sd.PointDerivation(replace(d.record, family=heavy), d.source)
    assert_refuted(planted, f"step {step_with(d.record, 'Normalised')[0]}", tmp_path)


def test_a_lower_mode_is_not_accepted_as_the_maximum(tmp_path):
    # This fit looks only at the least observation, so it stops on the nearest mode.
    d = sd.derive_ml(sd.families.cauchy(gamma="1/100"))
    source = d.source + (
        "\n_fit = fit\n"
        "def fit(data):\n"
        "    import dataclasses\n"
        "    return dataclasses.replace(_fit(data), params={'mu': float(min(data))})\n"
    )
    planted = sd.PointDerivation(d.record, source)
    assert_refuted(planted, f"step {step_with(d.record, 'Maximum')[0]}", tmp_path)


def wrapped(function, result):
    """Source that redefines a function of the module, whose right result is `r`."""
    return (
        f"\nfrom dataclasses import replace\n_right = {function}\n"
        f"def {function}(*args, **params):\n    r = _right(*args, **params)\n    return {result}\n"
    )


@pytest.mark.parametrize(
    ("check", "function", "result"),
    [
        ("logpdf", "logpdf", "r + 1e-8"),
        ("loglik", "loglik", "r * (1 + 1e-8)"),
        ("score", "score", "{k: v + 1e-6 for k, v in r.items()}"),
        ("fit", "fit", "replace(r, params={k: v * (1 + 1e-8) for k, v in r.params.items()})"),
        ("fit", "fit", "replace(r, loglik=r.loglik + 1e-6)"),
        ("fit", "fit", "replace(r, _details=replace(r._details, n=r.n + 1))"),  # standard errors
        ("rvs", "rvs", "r * 1.05"),
        ("recovery", "fit", "replace(r, _details=replace(r._details, n=r.n * 100**(r.n > 500)))"),
        ("recovery", "fit", "replace(r, loglik=r.loglik - 5) if r.n > 500 else r"),
    ],
)
def test_an_error_in_a_generated_function_is_found(check, function, result, tmp_path):
    d = derived("exponential")
    assert_refuted(
        sd.PointDerivation(d.record, d.source + wrapped(function, result)), check, tmp_path
    )


@pytest.mark.parametrize(
    ("check", "function", "result"),
    [
        ("logpdf", "_log_density", "r + 1e-8"),
        ("score", "_gradient", "{k: -v for k, v in r.items()}"),
        ("fit", "_solution", "{k: v * 1.001 for k, v in r.items()}"),
        ("fit", "_information", "[[v * 1.001 for v in row] for row in r]"),
    ],
)
def test_an_error_in_a_generated_formula_is_found(check, function, result, tmp_path):
    d = derived("exponential")
    tree = ast.parse(d.source)
    body = next(node.body for node in tree.body if getattr(node, "name", "") == function)
    body[-1:] = ast.parse(f"r = {ast.unparse(body[-1].value)}; return {result}").body
    assert_refuted(sd.PointDerivation(d.record, ast.unparse(tree)), check, tmp_path)


def test_wrapping_alone_is_not_what_is_refuted():
    d = derived("exponential")
    assert sd.PointDerivation(d.record, d.source + wrapped("fit", "replace(r)")).verify().ok


def test_verdicts_are_printed_only_once_they_are_earned():
    d = sd.derive_ml("exponential")
    assert "proved" not in str(d) + d.to_markdown()
    assert d.verify(seed=3).ok
    assert "proved" in str(d) and "proved" in d.to_markdown()
