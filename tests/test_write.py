"""The package that `write` saves."""

import ast
import json
import shutil

import pytest
from conftest import derived, python

import symdens as sd

WITHOUT_SYMDENS = "import sys; sys.modules.update(symdens=None, sympy=None)\n"
DATA = [1, 2, 3, 5, 8, 13]
NAME = 'it\'s """odd""" \\N{x} \\'
# Names that mean something else to Python, to NumPy, or to the generated module.
AWKWARD = [("lambda", "gamma"), ("θ", "inf"), ("log", "exp"), ("sample", "mean_x"), ("θ", "size")]


def awkward(shape, rate, name="awkward"):
    density = f"{rate}^{shape} * x^({shape} - 1) * exp(-{rate}*x) / gamma({shape})"
    params = {shape: "positive", rate: "positive"}
    return sd.Family(density, support="positive", params=params, name=name)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written") / "estimators"
    for d in derived("weibull"), derived("uniform"), derived("binomial", "n"):
        d.write(folder)
    sd.derive_ml(awkward("lambda", "θ", NAME)).write(folder, "odd")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.py")}


def test_the_package_works_without_symdens_or_sympy(package):
    script = WITHOUT_SYMDENS + (
        "import json, pickle\n"
        "from estimators import weibull_ml\n"
        f"fit = pickle.loads(pickle.dumps(weibull_ml.fit({DATA})))\n"
        "clustered = weibull_ml.fit([1e9, 1e9 + 1, 1e9 + 3])\n"
        "cdf = fit.distribution.cdf(fit.params['scale'])\n"
        "print(json.dumps([fit.params, cdf, clustered.params]))"
    )
    run = python("-c", script, cwd=package.parent)
    assert run.returncode == 0, run.stderr
    params, cdf, clustered = json.loads(run.stdout)
    assert params == pytest.approx(
        {"shape": 1.32846625523553, "scale": 5.82341178113789}, rel=1e-13
    )
    assert cdf == pytest.approx(0.6321205588285577, rel=1e-12)
    assert clustered == derived("weibull").fit([1e9, 1e9 + 1, 1e9 + 3]).params


def own_tests(folder, *paths):
    script = f"{WITHOUT_SYMDENS}import pytest; sys.exit(pytest.main(sys.argv[1:]))"
    return python("-c", script, "-q", *paths, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def test_its_own_tests_pass(package):
    run = own_tests(package)
    assert run.returncode == 0, run.stdout


def test_its_own_tests_fail_for_wrong_code(package, tmp_path):
    module = shutil.copytree(package, tmp_path / "estimators") / "uniform_ml.py"
    with module.open("a", encoding="utf-8") as file:
        file.write("_fit = fit\ndef fit(data):\n    return _fit([x + 1e-6 for x in data])\n")
    run = own_tests(module.parent, "test_uniform_ml.py")
    assert run.returncode == 1 and "passed" in run.stdout, run.stdout


def test_it_passes_the_linter(package):
    rules = ["--isolated", "--line-length=100", "--select=E,F,W,I,B,UP"]
    run = python("-m", "ruff", "check", "--no-cache", *rules, package, cwd=package.parent)
    assert run.returncode == 0, run.stdout + run.stderr


def test_what_is_written_is_what_ran_with_its_verdicts(package):
    text = (package / "weibull_ml.py").read_text(encoding="utf-8")
    header = text.removesuffix(derived("weibull").source)
    assert all(line.startswith("# ") for line in header.splitlines())
    assert "Proved: step" in header and "To regenerate" in header


def test_a_two_parameter_module_fits_in_250_lines(package):
    written = (package / "weibull_ml.py").read_text(encoding="utf-8")
    header = written.removesuffix(derived("weibull").source)
    for name in sd.families.names():
        if len(sd.families.get(name).params) <= 2:
            assert len((header + derived(name).source).splitlines()) <= 250, name


def test_writing_again_changes_nothing(tmp_path):
    assert derived("exponential").write(tmp_path) == tmp_path / "exponential_ml.py"
    before = contents(tmp_path)
    sd.derive_ml("exponential").write(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("edited", [False, True], ids=["foreign", "edited"])
@pytest.mark.parametrize("file", ["exponential_ml.py", "test_exponential_ml.py", "runtime/fit.py"])
def test_someone_elses_work_is_not_overwritten(file, edited, tmp_path):
    d, path = derived("exponential"), tmp_path / file
    if edited:
        d.write(tmp_path)
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as opened:
        opened.write("mine = 1\n")
    before = contents(tmp_path)
    with pytest.raises(sd.SymdensError, match=f"{path.name} was not generated"):
        d.write(tmp_path)
    assert contents(tmp_path) == before


def test_an_existing_package_keeps_its_own_files(tmp_path):
    for name in "__init__.py", "other.py":
        (tmp_path / name).write_text("mine = 1\n")
    before = contents(tmp_path)
    derived("exponential").write(tmp_path)
    assert before.items() < contents(tmp_path).items()


@pytest.mark.parametrize("name", ["../up", "two words", "class", "runtime", "1st", ""])
def test_a_name_that_cannot_be_imported_is_refused(name, tmp_path):
    with pytest.raises(sd.SymdensError, match="cannot name a module"):
        derived("exponential").write(tmp_path / "package", name)
    assert not any(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(sd.SymdensError, match=r"Cannot write to .*taken"):
        derived("exponential").write(tmp_path / "taken")


@pytest.mark.parametrize(
    ("name", "stem"),
    [(NAME, "it_s_odd_n_x_ml"), ("../Fréchet 2", "frechet_2_ml"), ("2 rates", "family_2_rates_ml")],
)
def test_a_familys_name_stays_text(name, stem, tmp_path):
    d = sd.derive_ml(sd.families.exponential(name=name))
    path = d.write(tmp_path)
    assert path == tmp_path / f"{stem}.py"
    assert name in ast.get_docstring(ast.parse(path.read_text(encoding="utf-8")))
    with pytest.raises(sd.DataError) as caught:
        d.fit([-1])
    assert name in str(caught.value)


@pytest.mark.parametrize(("shape", "rate"), AWKWARD)
def test_a_parameters_name_changes_no_number(shape, rate):
    d, plain = sd.derive_ml(awkward(shape, rate)), derived("gamma")
    fit, expected = d.fit(DATA), plain.fit(DATA)
    assert list(fit.params) == [shape, rate]
    assert [*fit.params.values()] == pytest.approx([*expected.params.values()], rel=1e-13)
    assert d.module.loglik(DATA, **fit.params) == pytest.approx(expected.loglik, rel=1e-13)
    assert fit.distribution.rvs(3, 0) == pytest.approx(expected.distribution.rvs(3, 0), rel=1e-9)
