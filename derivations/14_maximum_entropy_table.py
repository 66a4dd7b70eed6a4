"""Densities of greatest entropy.

Only the first two columns are given. Where the multipliers have no formula, the density is shown in
them, and `fit` solves for them.
"""

import symdens as sd

PROBLEMS = [
    ("[a, b]", {}),
    ("positive", {"x": "m"}),
    ("0..oo", {"x": "m"}),
    ("real", {"x^2": "v"}),
    ("real", {"abs(x)": "b"}),
    ("real", {"x^4": "m"}),
    ("(1, oo)", {"log(x)": "m"}),
    ("positive", {"log(x)": "mu", "(log(x) - mu)^2": "v"}),
    ("positive", {"x": "m", "log(x)": "g"}),
    ("unit", {"log(x)": "a", "log(1 - x)": "b"}),
    ("(-pi, pi]", {"cos(x)": "c", "sin(x)": "s"}),
]


def work(book):
    rows = [("Support", "Means", "Family", "Density", "Entropy")]
    for support, means in PROBLEMS:
        d = sd.derive_maxent(support, means)
        given = ", ".join(f"`{feature}`: `{value}`" for feature, value in means.items())
        formulas = (book.math(d, d.results[name]) for name in ("density", "entropy"))
        rows.append((f"`{support}`", given, d.distribution.family, *formulas))
    yield book.table(*rows)
