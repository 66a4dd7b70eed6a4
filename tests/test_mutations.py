"""A seeded part of benchmarks/mutations.py, and one error of each kind that needs its own check."""

import runpy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pytest
from sympy import Rational

import symdens as sd
from symdens.record.steps import Partition
from symdens.verify.tails import condition

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "mutations.py"))
METHODS, planted, copied = (BENCHMARK[name] for name in ("METHODS", "planted", "copied"))


@cache
def derived(method):
    return METHODS[method]()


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
@pytest.mark.parametrize("method", ["ml, closed form", "vectors, ml"])
def test_errors_in_the_claims_and_the_source_are_caught(method, place):
    assert not missed(method, place, 2)


@pytest.mark.parametrize("method", METHODS)
def test_every_line_and_result_is_tested(method):
    reader = derived(method)._verifier(0).reader()
    assert str(reader.judge_lines()[1]) == str(reader.judge_results()) == "checked"


@pytest.mark.parametrize(
    ("make", "part"),
    [
        (partial(derived, "theory"), "Sub(C"),
        (partial(derived, "maxent"), "Given(q"),
        (partial(derived, "parzen"), "Hat(p)"),
        (partial(derived, "parzen"), "x_k"),
        (partial(derived, "parzen"), "Slope(AMISE"),
        (partial(derived, "vectors, map"), "lambda"),
        (partial(sd.derive_ml, "gamma", censored=True), "X > x"),
        (partial(sd.derive_ml, "generalised_pareto"), "log1p_over(s,"),
    ],
)
def test_each_error_in_a_line_that_holds_of_any_family_is_refuted(make, part):
    reader = (d := make())._verifier(0).reader()
    chosen = [(step, line) for step in d.steps for line in step.lines if part in str(line)]
    assert chosen
    for step, line in chosen:
        side = "left" if line.right == 0 and not line.left.is_Function else "right"
        side = "left" if "X > x" in str(line.left) else side
        for _, e in BENCHMARK["formula_errors"](right := getattr(line, side)):
            if BENCHMARK["differ"](right, e, side == "left"):
                wrong = replace(line, **{side: e})
                assert reader.judge_line(step, wrong).status == "refuted", wrong


@pytest.mark.parametrize("shift", [-1, Rational(-1, 10**6), Rational(1, 10**6), 1])
@pytest.mark.parametrize("method", ["posterior, conjugate", "vectors, posterior"])
def test_a_moment_exists_just_where_its_condition_says(method, shift):
    record, judge = derived(method).record, derived(method)._verifier(0).reader().judge
    value = partial(judge.value, data=judge.points[0][0], params=judge.points[0][1])
    claims = [claim for claim in record.quantities.values() if claim.needs]
    assert len(claims) >= 2
    for claim in claims:
        assert str(condition(record, judge.oracle, claim, value)) == "checked"
        if "variance" in claim.kind or shift != -1:  # a mean may have the condition of its square
            wrong = replace(claim, needs=tuple(need + shift for need in claim.needs))
            assert condition(record, judge.oracle, wrong, value).status == "refuted"
        assert not condition(record, judge.oracle, replace(claim, needs=()), value)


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
        (
            "vectors, map",
            "l_ + total(alpha_0),\n    },\n)",
            "l_ + 1.000001*total(alpha_0)},)",
            "domains",
            "holds",
        ),
        ("vectors, map", "total=1)", "total=1.000001)", "domains", "the sum"),
        ("vectors, posterior", "Interval(l_ - 1,", "Interval(l_ + 1,", "domains", "an end"),
        ("vectors, maxent", ", definite=True", "", "domains", "the domain of Sigma"),
        ("vectors, maxent", '"Lambda_2": -', '"Lambda_2": ', "fit", "Lambda_2"),
        ("vectors, maxent", "Outer(x - mu,", "Outer(x + mu,", "fit", "transpose"),
    ],
)
def test_errors_that_change_no_density_are_caught(method, right, wrong, check, words):
    d = derived(method)
    assert right in d.source
    verifier = copied(d, source=d.source.replace(right, wrong, 1))._verifier(0)
    verdict = (verifier.checks() | {"domains": verifier.domains})[check]()
    assert verdict.status == "refuted" and words in str(verdict)


def test_a_mutant_that_changes_no_answer_is_not_counted():
    a, b = sd.families.uniform.symbols.values()
    assert not BENCHMARK["differ"]((a - b) ** 2, (b - a) ** 2)
    assert BENCHMARK["differ"](a - b, b - a) and not BENCHMARK["differ"](a - b, b - a, True)


def test_a_mean_that_a_mutant_leaves_as_it_is_is_not_counted():
    d = derived("vectors, ml")
    x, mean = d.family.variable, d.record.statistics[0].symbol
    right = d.steps[1].lines[-1].right
    first, second = right.args[1].args
    for factor, changes in ((x + mean, False), (-first, True)):
        wrong = right.func(right.args[0], factor * second)
        assert (
            BENCHMARK["differ"](*(BENCHMARK["averaged"](d, e) for e in (right, wrong))) == changes
        )


@pytest.mark.parametrize(
    ("method", "right", "wrong", "check"),
    [
        ("vectors, posterior", "level=lambda q: (", "level=lambda q: -(", "fit"),
        ("theory", "log(lambda_) - lambda_*x", "log(lambda_)", "bias"),
    ],
)
def test_a_function_that_wrongly_refuses_does_not_pass(method, right, wrong, check):
    d = derived(method)
    with pytest.raises(sd.SymdensError):
        copied(d, source=d.source.replace(right, wrong))._verifier(0).checks()[check]()


def test_an_infinite_value_agrees_with_no_other():
    oracle = derived("map")._verifier(0).oracle
    assert not oracle.agree(oracle.c.inf, 1) and not oracle.agree(1, oracle.c.inf)


def test_a_term_whose_multiplier_is_zero_at_the_solution_is_tested():
    d = sd.derive_maxent("real", {"x": 0, "x^2": 1})
    verifier, zero = d._verifier(0), d.record.unknowns[1]
    ((step, claim),) = ((s, c) for s in d.steps for c in s.claims if isinstance(c, Partition))
    assert verifier.claim(replace(claim, log_mass=claim.log_mass + zero**2)).status == "refuted"
    for line, side in ((step.lines[0], "right"), (step.lines[-1], "left")):
        wrong = replace(line, **{side: getattr(line, side) + zero**2})
        assert verifier.reader().judge_line(step, wrong).status == "refuted"
