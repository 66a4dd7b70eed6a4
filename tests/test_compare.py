"""Rankings of families, against SciPy's likelihoods and by hand."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import symdens as sd
from symdens.api import compare as module

X = np.random.default_rng(0).gamma(3, 2, 80)
COUNTS = np.random.default_rng(0).poisson(4, 50) + 1
ml = cache(sd.derive_ml)


def test_the_criteria_are_scipys():
    peers = {
        "gamma": (2, stats.gamma(*stats.gamma.fit(X, floc=0))),
        "normal": (2, stats.norm(X.mean(), X.std())),
        "exponential": (1, stats.expon(scale=X.mean())),
    }
    aic = {name: 2 * k - 2 * law.logpdf(X).sum() for name, (k, law) in peers.items()}
    bic = {name: aic[name] + k * (np.log(80) - 2) for name, (k, _) in peers.items()}
    table = sd.compare(iter(X), ["exponential", sd.families.normal, ml("gamma")])
    assert [row.name for row in table] == sorted(aic, key=aic.get) and table.best is table[0]
    for name in peers:
        assert table[name].fit.aic == approx(aic[name])
        assert table[name].delta_aic == approx(aic[name] - min(aic.values()))
        assert table[name].delta_bic == approx(bic[name] - min(bic.values()))


def test_each_family_that_is_left_out_has_its_reason():
    others = ["beta", "lomax", "poisson", ml("normal", "sigma"), sd.derive_map("exponential")]
    table = sd.compare(X, [ml("gamma"), *others])
    words = ["needs 0 < x < 1", "no maximum", "not comparable", "sigma has no value", "derive_ml"]
    assert len(table) == 1
    for word, reason in zip(words, table.left_out.values(), strict=True):
        assert word in reason and word in " ".join(str(table).split())
    with pytest.raises(KeyError, match="no maximum"):
        table["lomax"]


@pytest.mark.parametrize(
    ("data", "discrete", "best"),
    [(COUNTS, None, "poisson"), (COUNTS, False, "normal"), (COUNTS - 9, None, "normal")],
)
def test_masses_and_densities_are_never_ranked_together(data, discrete, best):
    table = sd.compare(data, [ml("normal"), ml("poisson")], discrete=discrete)
    assert [row.name for row in table] == [best]


def test_with_no_list_the_catalogue_is_tried():
    table = sd.compare(COUNTS, n=20)
    scalar = {n for n in sd.families.names() if not sd.families.get(n).has_arrays}
    assert {row.name for row in table} | set(table.left_out) == scalar
    by_hand = stats.binom(20, COUNTS.mean() / 20).logpmf(COUNTS).sum()
    assert table["binomial"].fit.aic == approx(2 - 2 * by_hand)


def test_a_slow_family_is_left_out_unless_it_was_named(monkeypatch):
    def derive(family, *_):
        while family.name != "normal":
            pass
        return ready

    ready = ml("normal")
    monkeypatch.setattr(module, "derive_ml", derive)
    monkeypatch.setattr(module, "SECONDS", 0.3)
    monkeypatch.setattr(sd.families, "names", lambda: ["normal", "gamma"])
    assert "No answer in" in sd.compare(X).left_out["gamma"]


def test_weights_missing_values_and_censoring_reach_each_fit():
    x, w, mask = [2, 3, np.nan, 5.5], [1, 2, 1, 3], [0, 1, 0, 0]
    table = sd.compare(x, "exponential", weights=w, right_censored=mask, nan_policy="omit")
    assert table.best.fit.loglik == approx(4 * np.log(4 / 24.5) - 4)
    assert "omitted: 1" in str(table)


def test_a_local_maximum_is_flagged():
    x = np.loadtxt(
        Path(__file__).parents[1] / "examples/waits.csv",
        float,
        skiprows=2,
        delimiter=",",
        usecols=1,
    )
    table = sd.compare(x, ["skew_normal"])
    assert stats.halfnorm(*stats.halfnorm.fit(x)).logpdf(x).sum() > table.best.fit.loglik
    assert "skew_normal: a local maximum" in str(table) and ">local<" in table._repr_html_()


def test_names_stay_text_and_stay_apart():
    family = sd.families.exponential(name="<b>$a$")
    table = sd.compare(X, [family, family])
    assert [row.name for row in table] == ["<b>$a$", "<b>$a$ (2)"]
    assert "<b>" not in table._repr_html_() and "$a$" not in table._repr_html_()


@pytest.mark.parametrize(
    ("data", "families", "options", "words"),
    [
        ([1, np.nan], None, {}, r"data\[1\] is missing"),
        ([], None, {}, "empty"),
        ([1, 2], None, {"weights": [1, -1]}, r"weights\[1\]"),
        ([1, 2], None, {"by": [1, 2]}, "takes no by"),
        ([1, 2], ["normal"], {"wieghts": 1}, "wieghts"),
        ([1, 2], [], {}, "no family"),
        ([1, 2], [3], {}, "names, families or derivations"),
        ([1, 2], ["normal"], {"discrete": True}, "None is a mass function"),
        ([-1, 2], ["exponential", "poisson"], {}, "(?s)poisson: .*exponential: "),
    ],
)
def test_a_fault_of_the_call_is_an_error(data, families, options, words):
    with pytest.raises(sd.SymdensError, match=words):
        sd.compare(data, families, **options)
