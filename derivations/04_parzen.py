"""Parzen windows: the hypercube, the Gaussian, and what h and N do to the variance.

The pictures estimate an equal mixture of N(0, 0.2) and N(2, 0.2) with the Gaussian kernel. The band
is two predicted standard deviations about the estimate's mean. The table compares the variance at
x = 0 with that over 2,000 samples. The leading term is too high where h is not small, since the
exact variance also subtracts the squared mean over N.
"""

import numpy as np
from scipy import stats

import symdens as sd

CASES, MEANS, VARIANCE = [(0.1, 1000), (0.8, 1000), (0.1, 10_000)], np.array([0, 2]), 0.2


def smoothed(x, width):
    """The mixture, convolved with a Gaussian."""
    return stats.norm.pdf(np.subtract.outer(x, MEANS), 0, np.sqrt(VARIANCE + width**2)).mean(-1)


def work(book):
    yield book.shipped(box := sd.derive_parzen("box"))
    yield book.claim(box, "variance", "p/(N*h^l)")
    yield book.shipped(derivation := sd.derive_parzen("gaussian"))

    rng, x, panels = np.random.default_rng(0), np.linspace(-2, 4, 300), []
    rows = ["| h | N | Leading term | Exact | Measured |", "|---|---|---|---|---|"]
    formula, roughness = derivation.results["variance"], float(derivation.results["R"])
    for h, n in CASES:

        def estimate(h=h, n=n):
            return derivation.fit(rng.normal(rng.choice(MEANS, n), np.sqrt(VARIANCE)), h)

        def exact(x, h=h, n=n):
            return (roughness * smoothed(x, h / np.sqrt(2)) / h - smoothed(x, h) ** 2) / n

        values = {"N": n, "h": h, "l": 1, "p": smoothed(0, 0)}
        leading = float(formula.subs({s: values[s.name] for s in formula.free_symbols}))
        measured = np.var([estimate().pdf(0) for _ in range(2000)], ddof=1)
        rows.append(f"| {h} | {n:,} | {leading:.2e} | {exact(0):.2e} | {measured:.2e} |")
        band = smoothed(x, h) + np.outer([-2, 2], np.sqrt(exact(x)))
        panels.append((f"h = {h}, N = {n:,}", band, estimate().pdf(x)))

    def draw(figure):
        for axes, (title, band, curve) in zip(
            figure.subplots(1, 3, sharey=True), panels, strict=True
        ):
            axes.fill_between(x, *band, alpha=0.3, linewidth=0)
            axes.plot(x, smoothed(x, 0), "k:", x, curve, "C0", linewidth=1)
            axes.set(title=title, xlabel="x")

    yield book.figure("The true density, dotted, and three estimates", draw, width=10)
    yield "\n".join(rows)
