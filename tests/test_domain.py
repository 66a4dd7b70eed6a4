import pytest
import sympy as sp

from symdens.model.domain import Domain, parse_domain
from symdens.runtime.errors import ModelError

a = sp.Symbol("a", real=True)
theta = sp.Symbol("theta", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
SYMBOLS = {"a": a, "theta": theta, "n": n}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (" Positive", Domain(0, sp.oo)),
        ("non-negative", Domain(0, sp.oo, lo_closed=True)),
        ("[−∞, Inf]", Domain(-sp.oo, sp.oo)),
        ("(-pi, π]", Domain(-sp.pi, sp.pi, hi_closed=True)),
        ("[0.5, max(theta, 1))", Domain(sp.S.Half, sp.Max(theta, 1), lo_closed=True)),
        ("0..n", Domain(0, n, True, True, integer=True)),
        ("(n - 1)..(n + 1)", Domain(n - 1, n + 1, True, True, integer=True)),
        ("1..oo", Domain(1, sp.oo, True, False, integer=True)),
        (sp.Interval.Lopen(0, sp.Symbol("theta")), Domain(0, theta, hi_closed=True)),
        (sp.Range(3), Domain(0, 2, integer=True)),
        (sp.S.Integers, Domain(-sp.oo, sp.oo, integer=True)),
    ],
)
def test_a_domain_is_read_and_printed_back(given, expected):
    assert parse_domain(given, SYMBOLS) == expected
    assert parse_domain(str(expected), SYMBOLS) == expected


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("real", ""),
        ("unit", "positive"),
        ("[0, 1]", "nonnegative"),
        ("[theta, oo)", "positive"),
        ("[a, oo)", ""),
        ("(-oo, -theta]", "negative"),
        ("-oo..0", "integer nonpositive"),
        ("1..n", "integer positive"),
    ],
)
def test_assumptions_follow_from_the_ends(text, facts):
    assert parse_domain(text, SYMBOLS).assumptions == dict.fromkeys(["real", *facts.split()], True)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("postive", "Did you mean 'positive'"),
        *((text, "empty") for text in ("[1, 0]", "[1, 1]", "3..2", "(oo, oo)", "[theta, 0]")),
        ("0.5..2", "are integers"),
        ("real^0", "positive integer"),
        ("spd^9", "With a name"),
        ("[0, a]^l", "not declared"),
        ("[0, b]", "'b' is not declared"),
        *((given, "not a domain") for given in ("", "(0, 1", (0, 1), sp.Range(0, 9, 2))),
    ],
)
def test_a_bad_domain_is_refused(given, advice):
    with pytest.raises(ModelError, match=advice):
        parse_domain(given, SYMBOLS)


def test_substitution_is_simultaneous():
    domain = parse_domain("[a, theta)", SYMBOLS)
    assert domain.free_symbols == {a, theta}
    assert str(domain.subs({a: theta, theta: a})) == "[theta, a)"


def test_membership_respects_ends_and_admits_doubt():
    domain = parse_domain("(0, 1]", {})
    assert [domain.contains(v) for v in (sp.S.Zero, sp.S.One, theta)] == [False, True, None]
