"""Time `fit` beside `scipy.stats.<family>.fit`, and print the ratios as a Markdown table.

python benchmarks/fit_speed.py [FAMILY ...]
"""

import sys
import warnings
from functools import partial
from time import perf_counter

import numpy as np
from scipy import stats

import symdens as sd

SIZES = (100, 10_000, 1_000_000)
# The member to sample, and what SciPy must hold fixed to fit the same family.
PEERS = {
    "normal": (stats.norm(3, 2), {}),
    "normal, far from 0": (stats.norm(1e4, 2), {}),
    "lognormal": (stats.lognorm(0.7, scale=5), {"floc": 0}),
    "gamma": (stats.gamma(3.2, scale=40), {"floc": 0}),
    "beta": (stats.beta(2.4, 5.1), {"floc": 0, "fscale": 1}),
    "gumbel": (stats.gumbel_r(20, 3), {}),
    "logistic": (stats.logistic(-4, 0.3), {}),
    "weibull": (stats.weibull_min(1.7, scale=12), {"floc": 0}),
    "nakagami": (stats.nakagami(1.9, scale=3), {"floc": 0}),
    "cauchy": (stats.cauchy(3, 2), {}),
    "student_t": (stats.t(3.1, 3, 2), {}),
}


def seconds(*calls):
    """The best time of each call; they take turns, so that both meet the same machine."""
    best, start = [np.inf] * len(calls), perf_counter()
    for round_ in range(200):
        for i, call in enumerate(calls):
            if round_ < 1 or best[i] < 0.5:
                before = perf_counter()
                call()
                best[i] = min(best[i], perf_counter() - before)
        if round_ >= 4 and perf_counter() - start > 1:
            break
    return best


def cell(ours, theirs):
    ratio = theirs / ours
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 2 else 2}f}× ({1e3 * ours:.3g} ms)"


def main(names):
    warnings.simplefilter("ignore")  # SciPy's optimisers step outside the domain
    print("| Family |", " | ".join(f"N = {n:,}" for n in SIZES), "|")
    print("|---" * (1 + len(SIZES)) + "|")
    for name in names:
        member, fixed = PEERS[name]
        derivation, cells = sd.derive_ml(name.partition(",")[0]), []
        for n in SIZES:
            x = member.rvs(n, random_state=np.random.default_rng(n))
            calls = partial(derivation.fit, x), partial(member.dist.fit, x, **fixed)
            cells.append(cell(*seconds(*calls)))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or PEERS)
