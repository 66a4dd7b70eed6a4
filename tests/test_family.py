import pickle

import pytest
import sympy as sp
from sympy import stats

from symdens import families
from symdens.algebra.arrays.normal import normal as normal_form
from symdens.families import bernoulli, beta, binomial, exponential, gamma, normal, uniform
from symdens.model.family import Family
from symdens.model.formula import parse
from symdens.runtime.errors import ModelError

WAITS = 'density = "θ*exp(-θ*x)"\nsupport = "positive"\n\n[params]\n"θ" = "positive"\n'


def domains(family):
    return {name: str(domain) for name, domain in family.params.items()}


def has_density(family, text):
    return family.density == parse(text, {family.variable.name: family.variable, **family.symbols})


@pytest.mark.parametrize("name", families.names())
def test_a_family_survives_pickling_printing_and_an_empty_call(name):
    family = getattr(families, name)
    assert len({family, pickle.loads(pickle.dumps(family)), family()}) == 1
    printed = eval(repr(family))
    assert (printed.support, printed.params) == (family.support, family.params)
    assert sp.expand(normal_form(printed.density - family.density)) == 0


def test_a_family_cannot_be_changed():
    with pytest.raises(AttributeError):
        normal.name = "other"
    with pytest.raises(TypeError):
        normal.params["mu"] = "positive"


def test_assumptions_pass_along_dependent_domains_in_any_order():
    family = Family("1/(b - a)", support="[a, b]", params={"b": "(a, oo)", "a": "positive"})
    assert list(family.params) == ["b", "a"]
    assert family.symbols["b"].is_positive and family.variable.is_positive
    assert family.params["b"].lo == family.symbols["a"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"params": {}}, "The density: .*'a' is not declared"),
        ({"params": {"a": "real", "b": "real"}}, "'b' does not"),
        ({"params": {"a": "(b, oo)", "b": "(a, oo)"}}, "circle"),
        ({"params": {"a": "real", "N": "real"}}, "reserved"),
        ({"params": {"a": "real", "x": "real"}}, "clashes with the variable"),
        ({"params": {"a": "real", "a_": "real"}}, "clashes with the parameter"),
        ({"params": {"a b": "real"}}, "Rename"),
        ({"params": {f"a{i}": "real" for i in range(13)}}, "at most 12"),
        ({"params": ["a"]}, "maps each name"),
        ({"params": {"a": 3}}, "The domain of a"),
        ({"support": None}, "needs a support"),
        ({"cdf": "1 - exp(-b*x)"}, "The cdf"),
        ({"name": "two\nlines"}, "one line"),
    ],
)
def test_a_bad_declaration_is_refused(options, advice):
    with pytest.raises(ModelError, match=advice):
        Family("a*exp(-a*x)", **{"support": "positive", "params": {"a": "positive"}} | options)


def test_a_call_substitutes_everywhere_at_once():
    assert has_density(gamma(alpha=2), "beta^2*x*exp(-beta*x)")
    assert normal(mu="sigma", sigma="mu")(mu="sigma", sigma="mu") == normal
    prior = uniform(a=0, b="top", variable="b", name="prior")
    assert (str(prior.support), str(prior.cdf), prior.name) == ("[0, top]", "b/top", "prior")
    assert prior.variable.is_nonnegative


@pytest.mark.parametrize(
    ("family", "values", "expected"),
    [
        (normal, {"mu": "theta"}, {"theta": "real", "sigma": "positive"}),
        (normal, {"mu": 0, "sigma": "sqrt(v)"}, {"v": "positive"}),
        (normal, {"mu": "log(m)", "sigma": "m"}, {"m": "positive"}),
        (normal, {"mu": 0, "sigma": "s^2", "params": {"s": "negative"}}, {"s": "negative"}),
        (normal, {"sigma": "mu", "params": {"mu": "positive"}}, {"mu": "positive"}),
        (exponential, {"lambda_": "1/tau"}, {"tau": "positive"}),
        (gamma, {"beta": "alpha/m"}, {"alpha": "positive", "m": "positive"}),
        (beta, {"beta": "alpha"}, {"alpha": "positive"}),
        (bernoulli, {"p": "1/(1 + exp(-t))"}, {"t": "real"}),
        (families.geometric, {"p": "1 - q"}, {"q": "[0, 1)"}),
        (binomial, {"n": "m + 1", "p": 0.25}, {"m": "0..oo"}),
        (families.weibull, {"shape": 1.32846625523553, "scale": 5.82341178113789}, {}),
        (families.poisson, {"lambda": 5000}, {}),
    ],
)
def test_new_names_get_the_domains_that_follow(family, values, expected):
    assert list(domains(family(**values)).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("family", "values", "advice"),
    [
        (normal, {"sigma": 0}, "must lie in the domain 'positive'"),
        (binomial, {"n": 2.5}, "must lie in"),
        (uniform, {"a": 2, "b": 1}, "empty"),
        (normal, {"sigam": 1}, "Did you mean 'sigma'"),
        (normal, {"sigma": "s^2"}, "params="),
        (normal, {"sigma": "mu"}, "params="),
        (normal, {"mu": "t", "sigma": "t"}, "params="),
        (normal, {"mu": "a + b"}, "params="),
        (gamma, {"alpha": 10**9}, "give the value when fitting"),
    ],
)
def test_a_doubtful_substitution_is_refused(family, values, advice):
    with pytest.raises(ModelError, match=advice):
        family(**values)


@pytest.mark.parametrize(
    "text",
    [WAITS, "\ufeff" + WAITS.replace("\n", "\r\n"), "format = 1\n" + WAITS.replace("den", "Den")],
)
def test_a_toml_file_is_a_family(tmp_path, text):
    path = tmp_path / "waits.toml"
    path.write_bytes(text.encode())
    expected = Family("θ*exp(-θ*x)", support="positive", params={"θ": "positive"}, name="waits")
    assert Family.from_toml(path) == expected


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (None, "cannot be read"),
        (b"", "'density' is required"),
        (b"density = exp(-x)", "not valid TOML"),
        (WAITS.encode("utf-16"), "Save the file as UTF-8"),
        (b"format = 2\nshapes = 1\n" + WAITS.encode(), "Upgrade"),
        (WAITS.replace("support", "suport").encode(), "Did you mean 'support'"),
        (WAITS.replace("exp", "epx").encode(), "The density"),
        pytest.param(b"#" * 100_000, "at most", id="large"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, advice):
    path = tmp_path / "waits.toml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ModelError, match=f"waits.toml: .*{advice}"):
        Family.from_toml(path)


k, p = sp.symbols("k p", positive=True)
n = sp.Symbol("n", integer=True, positive=True)


@pytest.mark.parametrize(
    ("rv", "density", "support"),
    [
        (stats.Exponential("X", k), "k*exp(-k*x)", "nonnegative"),
        (stats.Gamma("X", k, 1), "x^(k - 1)*exp(-x)/gamma(k)", "positive"),
        (stats.Uniform("X", 0, k), "1/k", "[0, k]"),
        (stats.Poisson("X", k), "k^x*exp(-k)/factorial(x)", "0..oo"),
        (stats.Binomial("X", n, p), "choose(n, x)*p^x*(1 - p)^(n - x)", "0..n"),
        (stats.Die("X", 6), "1/6", "1..6"),
        (stats.DiscreteUniform("X", [1, 4]), "Piecewise((1/2, x == 1 or x == 4))", "1..4"),
        (stats.FiniteRV("X", {0: p, 1: 1 - p}), "Piecewise((p, x == 0), (1 - p, x == 1))", "0..1"),
    ],
)
def test_a_random_variable_gives_its_density_and_support(rv, density, support):
    family = Family(rv)
    assert has_density(family, density)
    assert str(family.support) == support


def test_stated_domains_beat_a_random_variables_assumptions():
    family = Family.from_stats(stats.Binomial("X", n, p), params={"p": "unit"})
    assert (domains(family), family.name) == ({"n": "1..oo", "p": "unit"}, "binomial")


@pytest.mark.parametrize(
    "rv",
    ["x", stats.Coin("X"), stats.Die("X") + 1, stats.Normal("X", stats.Normal("Y", 0, 1), 1)],
)
def test_other_random_things_are_refused(rv):
    with pytest.raises(ModelError, match="variable"):
        Family.from_stats(rv)


def test_the_catalogue_forgives_spelling_and_suggests():
    assert len(families.names()) == 50
    assert families.get("Student t") is families.student_t
    with pytest.raises(ModelError, match="Did you mean 'weibull'"):
        families.get("weibul")
    with pytest.raises(AttributeError, match="Did you mean 'normal'"):
        _ = families.norml
