"""The symdens command."""

import pytest
from conftest import python
from typer.testing import CliRunner

import symdens as sd
from symdens.cli import app

FORMULA = ["theta^2*x*exp(-theta*x)", "--support", "positive", "--param", "theta:positive"]


def run(*args):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


def test_families_lists_the_catalogue():
    result = run("families")
    names = [line.split()[0] for line in result.stdout.splitlines() if not line.startswith(" ")]
    assert (result.exit_code, names) == (0, list(sd.families.names()))


def test_derive_prints_steps_and_verdicts_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("derive", "ml", "normal", "--known", "sigma")
    assert result.exit_code == 0 and "\n1. " in result.stdout and "proved" in result.stdout
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["map", "posterior"])
def test_a_prior_may_be_a_file(method, tmp_path):
    prior = tmp_path / "Prior.TOML"
    prior.write_text('density = "b^2*x*exp(-b*x)"\nsupport = "positive"\nparams.b = "positive"\n')
    result = run("derive", method, "poisson", "--prior", f"lambda={prior}", "--out", tmp_path / "p")
    assert result.exit_code == 0 and "N + b" in result.stdout
    code = f"from p import poisson_{method} as m; f = m.fit([3, 5], b=2); print(f.params)"
    assert ("2.25" if method == "map" else "10.0") in python("-c", code, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("priors", "code"),
    [(["mu=flat"], 0), (["mu ~ normal(mu=0)"], 1), (["flat", "mu=flat"], 2), (["mu=flat"] * 2, 2)],
)
def test_a_claim_about_a_posterior_sets_the_exit_code(priors, code):
    options = [word for prior in priors for word in ("--prior", prior)]
    result = run("check", "posterior", "normal", *options, "--claim", "posterior.mean = mean(x)")
    assert result.exit_code == code


def test_markdown_is_typeset():
    assert r"\lambda" in run("derive", "ml", "exponential", "--format", "markdown").stdout


def test_a_typed_formula_becomes_a_module_even_on_an_ascii_terminal(tmp_path):
    command = ["-m", "symdens", "derive", "ml", *FORMULA, "--name", "waits", "--out", "made"]
    made = python(*command, cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert made.returncode == 0 and "θ" in made.stdout and "waits_ml.py" in made.stderr
    used = python("-c", "from made import waits_ml; print(waits_ml.fit([1, 7]))", cwd=tmp_path)
    assert used.stdout == "theta 0.5\n"


def test_a_family_comes_from_a_file_or_has_its_own_variable(tmp_path):
    path = tmp_path / "waits.toml"
    path.write_text('density = "r*exp(-r*x)"\nsupport = "positive"\nparams = { r = "positive" }\n')
    assert run("check", "ml", path, "--claim", "r = 1/mean(x)").exit_code == 0
    formula = ["r*exp(-r*t)", "--support", "positive", "--param", "r:positive", "--variable", "t"]
    assert run("check", "ml", *formula, "--claim", "r = 1/mean(t)").exit_code == 0


@pytest.mark.parametrize(
    ("claims", "code", "words"),
    [
        (["theta = 2/mean(x)"], 0, ["proved"]),
        (["theta = 1/mean(x)"], 1, ["refuted: For data ["]),
        (["theta = 1/mean(x)", "theta = 2*N/sum(x)"], 1, ["refuted", "proved"]),
    ],
)
def test_check_exits_with_1_if_any_claim_is_refuted(claims, code, words):
    result = run("check", "ml", *FORMULA, *(f"--claim={claim}" for claim in claims))
    assert result.exit_code == code and all(word in result.stdout for word in words)


def test_undecided_is_not_a_pass(monkeypatch):
    monkeypatch.setattr(sd.Derivation, "check", lambda *_: sd.Verdict("undecided", "No answer."))
    assert run("check", "ml", "exponential", "--claim", "lambda = 1").exit_code == 3


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["derive", "ml", "weibul"], "Did you mean 'weibull'"),
        (["derive", "ml", "absent.toml"], "absent.toml"),
        (["derive", "ml", "t*exp(-t*x)"], "needs --support"),
        (["derive", "ml", *FORMULA[:3], "--param", "theta"], "NAME:DOMAIN"),
        (["derive", "ml", *FORMULA[:3], "--param", "teta:positive"], "Did you mean 'teta'"),
        (["derive", "ml", "exp(-theta*x)", *FORMULA[1:]], "mass 1/theta"),
        (["derive", "ml", "normal", "--known", "tau"], "no such parameter"),
        (["derive", "ml", "normal", "--format", "pdf"], "markdown"),
        (["check", "ml", "normal", "--claim", "mean(x)"], "NAME = FORMULA"),
        (["check", "ml", "normal", "--claim", "mu = [x"], "Cannot read"),
        (["check", "ml", "normal"], "--claim"),
    ],
)
def test_a_mistake_gets_a_message_and_exit_code_2(args, words):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr and "Traceback" not in result.stderr


def test_a_refusal_to_overwrite_is_an_error(tmp_path):
    (tmp_path / "exponential_ml.py").write_text("mine = 1\n")
    result = run("derive", "ml", "exponential", "--out", tmp_path)
    assert result.exit_code == 2 and "nothing was written" in result.stderr


@pytest.mark.parametrize("command", [[], ["derive", "ml"], ["fit"]])
def test_help_does_not_import_sympy(command):
    script = "import sys; sys.modules['sympy'] = None; from symdens.cli import main; main()"
    result = python("-c", script, *command, "--help")
    assert result.returncode == 0 and "Usage: symdens" in result.stdout
