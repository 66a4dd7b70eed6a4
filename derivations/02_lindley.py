"""A family from its formula.

Lindley's density gives a quadratic score equation, and only one of its roots is positive.
"""

import symdens as sd


def work(out):
    lindley = sd.Family(
        "theta^2/(1 + theta) * (1 + x) * exp(-theta*x)",
        support="positive",
        params={"theta": "positive"},
        name="lindley",
    )
    derivation = sd.derive_ml(lindley)
    derivation.write(out)
    yield derivation.to_markdown()
    for claim in ("2/mean(x)", "4/(mean(x) - 1 + sqrt(mean(x)^2 + 6*mean(x) + 1))"):
        yield f"The claim `theta = {claim}` is {derivation.check('theta', claim)}"
