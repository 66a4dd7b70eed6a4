"""A seeded part of benchmarks/mutations.py, and one error of each kind that needs its own check."""

import runpy
from functools import cache
from pathlib import Path

import pytest

import symdens as sd

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "mutations.py"))
METHODS, planted, copied = (BENCHMARK[name] for name in ("METHODS", "planted", "copied"))


@cache
def derived(method):
    return METHODS[method][0]()


def missed(method, place, count):
    found = planted(derived(method), place, count)
    assert found
    return [what for how, what in found if how not in ("refuted", "undecided")]


@pytest.mark.parametrize("method", METHODS)
def test_errors_in_the_results_are_caught(method):
    assert not missed(method, "results", 2)


@pytest.mark.parametrize("method", [name for name in METHODS if name.startswith(("ml", "map"))])
def test_errors_in_the_lines_are_caught(method):
    assert not missed(method, "lines", 10)


@pytest.mark.parametrize("place", ["claims", "source"])
@pytest.mark.parametrize("method", ["ml, closed form", "vectors"])
def test_errors_in_the_claims_and_the_source_are_caught(method, place):
    assert not missed(method, place, 2)


@pytest.mark.parametrize("method", METHODS)
def test_only_lines_that_hold_of_any_family_are_untested(method):
    untested = {"theory": "1 of 8", "maxent": "2 of 16", "parzen": "7 of 28"}.get(method)
    _, verdict = derived(method)._verifier(0).reader().judge_lines()
    assert verdict.ok and verdict.reason == (f"{untested} are not tested." if untested else "")


def test_a_wrong_line_refutes_its_step_and_can_end_the_verification():
    d = derived("ml, closed form")
    path = ("steps", 4, "lines", 0, "right")
    wrong = copied(d, BENCHMARK["put"](d.record, path, -d.steps[4].lines[0].right))
    assert list(wrong.verify(fail_fast=True).verdicts) == ["step 5", "lines"]
    verdicts = wrong.verify().verdicts
    assert [name for name, each in verdicts.items() if not each] == ["step 5", "lines"]
    assert "line 1 of step 5" in str(verdicts["step 5"]) and "recovery" in verdicts


@pytest.mark.parametrize(
    ("method", "right", "wrong", "check", "words"),
    [
        ("map", "Interval(0, inf)", "Interval(1e-6, inf)", "domains", "an end of the domain"),
        ("map", 'Interval(0, inf, "[)")', 'Interval(1e-6, inf, "[)")', "domains", "the support"),
        ("map", "power=-1", "power=1", "domains", "a change of units"),
        ("ml, iteration", "[-1/beta,", "[1/beta,", "fit", "the covariance of alpha and beta"),
        ("censored", "[[mean_event", "[[1.000001*mean_event", "fit", "the standard error"),
        ("theory", "N > 1", "N > 2", "exact_bias", "N = 2"),
        (
            "posterior, quadrature",
            '"variance": 1',
            '"variance": 1.000001',
            "fit",
            "one observation",
        ),
        ("maxent", '"lambda_1": -1', '"lambda_1": 1', "fit", "lambda_1"),
        ("maxent", "return [x]", "return [1.000001*x]", "fit", "x at"),
    ],
)
def test_errors_that_change_no_density_are_caught(method, right, wrong, check, words):
    d = derived(method)
    assert right in d.source
    verifier = copied(d, source=d.source.replace(right, wrong, 1))._verifier(0)
    found = verifier.run(fail_fast=True).verdicts if check == "domains" else None
    verdict = found[check] if found else verifier.checks()[check]()
    assert verdict.status == "refuted" and words in str(verdict)


def test_a_mutant_that_changes_no_answer_is_not_counted():
    a, b = sd.families.uniform.symbols.values()
    assert not BENCHMARK["differ"]((a - b) ** 2, (b - a) ** 2)
    assert BENCHMARK["differ"](a - b, b - a) and not BENCHMARK["differ"](a - b, b - a, True)
