"""Time maximum-entropy fits beside SciPy's `quad` inside `fsolve`.

python benchmarks/maxent_speed.py
"""

import warnings

import mpmath
import numpy as np
from fit_speed import cell, seconds
from scipy import integrate, optimize

import symdens as sd

PROBLEMS = {  # the ends, and the true multipliers of x, x², ...
    "4 moments on [-2, 3]": (-2, 3, [0.7, 1.9, 0.3, -0.8]),
    "8 moments on [-1, 1]": (-1, 1, [1.5, 9, -4, -21, 2, 6, 1, -3]),
    "4 moments on the real line": (-np.inf, np.inf, [0.3, 1.2, -0.2, -0.5]),
    "8 moments on the real line": (-np.inf, np.inf, [0.3, 1, -0.2, -0.4, 0.1, 0.1, -0.02, -0.05]),
}


@mpmath.workdps(30)
def truth(lo, hi, multipliers):
    """The moments, and the log-density at some points."""

    def level(x):
        return mpmath.polyval([*multipliers[::-1], 0], x)

    cuts = mpmath.linspace(max(lo, -8), min(hi, 8), 17)
    powers = range(len(multipliers) + 1)
    mass, *sums = (mpmath.quad(lambda x, k=k: x**k * mpmath.exp(level(x)), cuts) for k in powers)
    points = np.linspace(max(lo, -1.5), min(hi, 1.5), 21)
    levels = [float(level(x) - mpmath.log(mass)) for x in points]
    return [float(each / mass) for each in sums], points, np.array(levels)


def peer(lo, hi, moments):
    """The polynomial that is the log-density, from a start that has a finite mass."""

    def misfit(coefficients):
        backward = coefficients[::-1].tolist()

        def term(x, k):
            level = 0.0
            for each in backward:
                level = level * x + each
            return x**k * np.exp(level)

        return [integrate.quad(term, lo, hi, (k,))[0] - m for k, m in enumerate([1, *moments])]

    start = np.zeros(len(moments) + 1)
    start[[0, -1]] = -1, -0.1 * np.isinf(hi)
    return np.polynomial.Polynomial(optimize.fsolve(misfit, start, xtol=1e-13))


def row(label, lo, hi, multipliers):
    moments, points, levels = truth(lo, hi, multipliers)
    support = "real" if np.isinf(hi) else f"[{lo}, {hi}]"
    derivation = sd.derive_maxent(support, [f"x^{k + 1}" for k in range(len(moments))])
    means = dict(zip(derivation.constants, moments, strict=True))
    calls = lambda: derivation.fit(**means).logpdf(points), lambda: peer(lo, hi, moments)(points)
    errors = (f"{np.abs(call() - levels).max():.0e}" for call in calls)
    print(f"| {label} | {cell(*seconds(*calls))} | {' | '.join(errors)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peer's trial steps overflow
    print("| Problem | Speed | Our error in ln p | SciPy's |\n|---|---|---|---|")
    for label, problem in PROBLEMS.items():
        row(label, *problem)
