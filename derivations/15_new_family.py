"""From a formula to shipped code: Topp and Leone's family.

It is in no catalogue here. Its density and two domains are all that symdens is told.
"""

import symdens as sd

DENSITY = "2*a*(1 - x)*(x*(2 - x))^(a - 1)"


def work(book):
    family = sd.Family(DENSITY, support="unit", params={"a": "positive"}, name="topp_leone")
    yield f"```python\nsd.{family!r}\n```"
    d = sd.derive_ml(family)
    yield book.shipped(d)
    yield book.claim(d, "a", "-N/sum(log(x))", holds=False)
    yield book.shipped(d.theory)
    yield "## The code"
    yield (
        "`write` saved [the estimator](../codegen_out/topp_leone_ml.py), "
        "[its tests](../codegen_out/test_topp_leone_ml.py) and "
        "[its bias correction](../codegen_out/topp_leone_theory.py). Here they fit 60 draws with "
        "a = 2."
    )
    fit = d.fit(data := d.module.rvs(60, 0, a=2))
    numbers = fit.params["a"], fit.stderr["a"], *fit.interval()["a"], d.theory.fit(data)["a"]
    heads = "Estimate", "Standard error", "95% interval from", "to", "Corrected estimate"
    yield book.table(heads, [f"{number:.3f}" for number in numbers])
    yield book.figure(
        "The fit over its data, their Q–Q plot, and the likelihood",
        lambda figure: fit.plot(["density", "qq", "likelihood"], figure),
        width=10,
    )
