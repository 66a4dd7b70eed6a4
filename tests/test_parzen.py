"""The derivation for a Parzen kernel, against the textbook's constants and against simulation."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
import sympy as sp
from conftest import python, slow
from scipy import stats
from typer.testing import CliRunner

import symdens as sd
from symdens.cli import app
from symdens.record.steps import Asymptotic, Normalised, Positive
from symdens.runtime.distribution import Distribution
from symdens.runtime.parzen import smooth
from symdens.verify.parzen.truth import Truth
from symdens.verify.parzen.whole import ParzenVerifier

derived = cache(sd.derive_parzen)
TRICUBE = sd.Family("70/81*(1 - abs(x)^3)^3", support="[-1, 1]", name="tricube")
TENT = sd.Family("max(0, 1 - abs(t))", support="real", variable="t")
SECANT = sd.Family("1/(pi*cosh(x))", support="real")
CAUCHY = sd.families.cauchy(mu=0, gamma=1)
ONE_SIDED = sd.Family("exp(-x)", support="positive")


@pytest.mark.parametrize(
    ("kernel", "square", "roughness", "efficiency"),
    [
        ("gaussian", "1", "1/(2*sqrt(pi))", 0.9512),
        ("box", "1/12", "1", 0.9295),
        ("epanechnikov", "1/5", "3/5", 1),
        ("triangular", "1/6", "2/3", 0.9859),
        ("biweight", "1/7", "5/7", 0.9939),
        ("triweight", "1/9", "350/429", 0.9867),
        ("cosine", "1 - 8/pi**2", "pi**2/16", 0.9995),
        (TRICUBE, "35/243", "175/247", 0.9979),
        (TENT, "1/6", "2/3", 0.9859),
        (sd.families.logistic(mu=0, s=1), "pi**2/3", "1/6", 0.8876),
    ],
)
def test_the_constants_are_the_textbooks(kernel, square, roughness, efficiency):
    results = derived(kernel, 1).results
    assert [results[name] for name in ("mu_1", "mu_2", "R")] == [0, sp.S(square), sp.S(roughness)]
    assert float(results["efficiency"]) == pytest.approx(efficiency, abs=5e-5)


@pytest.mark.parametrize("kernel", ["cosine", TENT, SECANT, CAUCHY, ONE_SIDED], ids=str)
def test_the_derivation_verifies(kernel):
    assert (verification := derived(kernel).verify()).ok, str(verification)


def test_a_constant_with_no_formula_keeps_its_symbol():
    d = derived(SECANT)
    assert not d.closed_form and "mu_2" in str(d.results["bias"])
    assert float(d.results["mu_2"]) == pytest.approx(np.pi**2 / 4, rel=1e-11)


def test_a_kernel_with_a_mean_has_a_bias_of_the_first_order():
    assert derived(ONE_SIDED).check("bias", "h*D").status == "proved"
    assert derived(ONE_SIDED).check("rate", "2/(l + 2)").status == "proved"


@pytest.mark.parametrize("kernel", [CAUCHY, ONE_SIDED], ids=str)
def test_no_rule_serves_a_kernel_without_the_usual_bias(kernel):
    assert "efficiency" not in derived(kernel).results
    with pytest.raises(sd.DataError, match="Give h as a number"):
        derived(kernel).fit([1, 2, 4])


@pytest.mark.parametrize(
    ("dimension", "name", "claim", "ok"),
    [
        (None, "bias", "h^2*D/10", True),
        (None, "bias", "h^2*D/5", False),
        (None, "variance", "(3/5)^l*p/(N*h^l)", True),
        (None, "variance", "3*p/(5*N*h)", False),
        (1, "variance", "3*p/(5*N*h)", True),
        (1, "h", "(15/(Psi*N))^(1/5)", True),
        (1, "h", "(15/(Psi*(N - 1)))^(1/5)", False),
        (None, "amise", "h^4*mu_2^2*Psi/4 + R^l/(N*h^l)", True),
        (1, "error", "5/4*(mu_2^2*R^4*Psi)^(1/5)*N^(-4/5)", True),
        (None, "rate", "4/5", False),
        (None, "efficiency", "1 + 1e-20", False),
    ],
)
def test_a_claim_is_judged(dimension, name, claim, ok):
    verdict = derived("epanechnikov", dimension).check(name, claim)
    assert verdict.ok if ok else verdict.status == "refuted"


def test_an_error_in_any_result_is_found():
    def planted(claim):
        if not isinstance(claim, Asymptotic):
            return claim
        return replace(claim, value=claim.value * (1 + sp.Rational(1, 10**12)))

    d = derived("biweight")
    steps = tuple(replace(step, claims=tuple(map(planted, step.claims))) for step in d.steps)
    verdicts = sd.ParzenDerivation(replace(d.record, steps=steps), d.source).verify().steps
    assert [number for number, verdict in verdicts.items() if verdict.ok] == [2]
    assert len(verdicts) == len(steps) - 1  # the first is a definition


def test_an_error_in_the_generated_code_is_found():
    d = derived("gaussian")
    source = d.source.replace("return -u**2/2 -", "return -u**2/3 -").replace("[0, 1,", "[0, 2,")
    verdicts = sd.ParzenDerivation(d.record, source).verify().code
    assert {v.status for name, v in verdicts.items() if name != "domains"} == {"refuted"}


def test_the_leading_terms_are_what_simulation_gives():
    d, rng, h, n = derived("epanechnikov", 1), np.random.default_rng(0), 0.3, 100_000
    height = 1 / np.sqrt(2 * np.pi)
    values = {"N": n, "h": h, "p": height, "D": -height}
    bias, variance = (
        float(e.subs({s: values[s.name] for s in e.free_symbols}))
        for e in (d.results["bias"], d.results["variance"])
    )
    found = [d.fit(rng.normal(size=n), h).pdf(0) for _ in range(300)]
    assert np.mean(found) - height == pytest.approx(bias, rel=0.15)
    assert np.var(found) + height**2 / n == pytest.approx(variance, rel=0.25)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("gausian", "gaussian"),
        (sd.families.normal, "no parameters"),
        (sd.families.poisson, "one real number"),
        (sd.Family("1 - x^2", support="[-1, 1]"), "mass"),
        (sd.Family("(3 - x^2)/2*exp(-x^2/2)/sqrt(2*pi)", support="real"), "negative"),
        (sd.Family("1/(pi*sqrt(1 - x^2))", support="(-1, 1)"), "not bounded"),
        (sd.Family("99/200*abs(x)^(-1/100)", support="[-1, 1]"), "not bounded"),
        (sd.Family("-log(x)", support="(0, 1)"), "not bounded"),
    ],
)
def test_what_is_no_kernel_is_refused(kernel, message):
    with pytest.raises(sd.ModelError, match=message):
        sd.derive_parzen(kernel)


def test_the_command_writes_a_package_that_stands_alone(tmp_path):
    arguments = ["derive", "parzen", "3/2*(1 - abs(x))^2", "--support", "[-1, 1]"]
    assert CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "p")]).exit_code == 0
    code = "from p import custom_parzen as m; import sys; print(m.fit([0], 2).pdf(1), *sys.modules)"
    value, *modules = python("-c", code, cwd=tmp_path).stdout.split()
    assert float(value) == pytest.approx(3 / 16) and "sympy" not in modules
    assert python("-m", "pytest", "-q", "p", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("centre", [0, 1])
def test_a_kernel_has_its_limit_where_its_formula_has_no_value(centre):
    kernel = sd.Family(f"2/pi^2*(x - {centre})/sinh(x - {centre})", support="real")
    for copies in 1, 3000:
        found = derived(kernel).fit([0, 1] * copies, 1, tol=0).pdf([-centre] * copies)
        assert found == pytest.approx((1 + 1 / np.sinh(1)) / np.pi**2, rel=1e-11)


@pytest.mark.parametrize(
    ("density", "support", "roughness"),
    [("1/2", "[1000, 1002]", 0.5), ("10^9*exp(-10^9*abs(x))/2", "real", 2.5e8)],
)
def test_a_narrow_or_distant_kernel_is_bounded(density, support, roughness):
    assert float(derived(sd.Family(density, support=support)).results["R"]) == roughness


def test_a_distant_kernel_keeps_its_variance():
    estimate = derived(sd.Family("1/2", support="[10^6, 10^6 + 2]")).fit([0], 1)
    assert estimate.var() == pytest.approx(1 / 3, rel=1e-8)


@pytest.mark.parametrize(
    ("density", "dimension"),
    [
        ("(1 + x^2)^(-3/2)/2", 1),
        ("exp(-(x - 30)^2/2)/sqrt(2*pi)", 1),
        slow("(9999*exp(-x^2/2) + exp(-(x - 40)^2/2))/(10000*sqrt(2*pi))", 1),
        slow("exp(-abs(x))/2", 1000),
    ],
)
def test_an_awkward_kernel_raises_no_false_alarm(density, dimension):
    verification = derived(sd.Family(density, support="real"), dimension).verify()
    assert verification.ok, str(verification)


def test_the_code_names_the_kernels_variable():
    module = derived("gaussian").module
    assert module.MODEL.log_density.__doc__ == "ln phi(u)."
    assert "phi(u) =" in module.__doc__ and " p(" not in module.__doc__


def tilted(power):
    return derived(sd.Family(f"(1 + tanh(x)/10^{power})/(pi*cosh(x))", support="real"), 1)


@pytest.mark.parametrize(("power", "status"), [(13, "refuted"), (45, "undecided")])
def test_a_tiny_mean_is_not_zero(power, status):
    d = tilted(power)  # by parts, the integral of x·tanh(x)/cosh(x) is that of 1/cosh(x)
    assert float(d.results["mu_1"] * 10**power) == pytest.approx(1, rel=1e-11)
    assert d.results["rate"] == sp.Rational(2, 3)
    assert d.check("mu_1", "0").status == status
    assert d.check("bias", "h*mu_1*D").status == ("proved" if power == 13 else status)


def test_a_mean_that_is_not_told_from_zero_proves_nothing():
    d = tilted(90)
    assert "not proved" in str(d.steps)
    assert {d.check(*claim).status for claim in [("mu_1", "0"), ("rate", "4/5")]} == {"checked"}


def test_a_mean_gives_a_bias_without_a_variance():
    d = derived(sd.Family("2/(1 + x)^3", support="positive"), 1)
    assert d.check("bias", "h*D").status == "proved"
    assert (verification := d.verify()).ok, str(verification)


def test_a_wrong_density_and_an_unknown_claim_do_not_pass():
    d = derived("epanechnikov")

    def status(claim, density=d.record.family.density):
        record = replace(d.record, family=sd.Family(str(density), support="[-1, 1]", variable="u"))
        return ParzenVerifier(record, d.module).claim(claim).status

    assert status(Positive()) == status(Normalised()) == "checked"
    assert status(Positive(), "3*(3 - 5*u^2)/8") == "refuted"
    assert status(Normalised(), "3*(1 - u^2)/4 + 10^-20") == "refuted"
    assert status(object()) == status(Asymptotic("skew", sp.S.One)) == "undecided"


@pytest.mark.parametrize(
    ("name", "claim"), [("bias", "h^2*D/5"), ("variance", "2*(3/5)^l*p/(N*h^l)")]
)
def test_an_error_that_the_checker_shares_is_found(monkeypatch, name, claim):
    value = Truth.value
    monkeypatch.setattr(
        Truth, "value", lambda self, each, *at: value(self, each, *at) * (1 + (each == name))
    )
    verdict = derived("epanechnikov").check(name, claim)
    assert verdict.status == "refuted" and "normal data" in verdict.reason


@pytest.mark.parametrize(("mass", "place"), [(3, "33/10"), (4, "7/10"), (7, "93/10")])
def test_a_narrow_peak_of_the_kernel_is_summed(mass, place):
    spike = f"10^(3 - {mass})*exp(-(x - {place})^2*10^6/2)"
    kernel = sd.Family(f"((1 - 10^-{mass})*exp(-x^2/2) + {spike})/sqrt(2*pi)", support="real")
    d, at, share = derived(kernel), float(sp.S(place)), 10.0**-mass
    u = np.append(np.linspace(-9, 12, 300), at + np.linspace(-0.004, 0.004, 41))
    exact = (1 - share) * stats.norm.pdf(u) + share * stats.norm.pdf(u, at, 0.001)
    blind = replace(d.module.MODEL)  # as if quadrature had missed the peak
    vars(blind)["law"] = Distribution(lambda u: stats.norm.logpdf(u) - share, blind.ends)
    for model, tol in product([d.module.MODEL, blind], [0, 1e-6]):
        found = smooth(model, np.zeros(4000 if model is blind else 40_000), 1, tol, None, None).pdf(
            -u
        )
        np.testing.assert_allclose(found, exact, rtol=1e-10, atol=tol * exact.max())
