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
GROUPS, LOOPED = 10_000, 100  # SciPy's loop is timed on a part of the groups
# The member to sample, and what SciPy must hold fixed to fit the same family.
PEERS = {
    "normal": (stats.norm(3, 2), {}),
    "normal, far from 0": (stats.norm(1e4, 2), {}),
    "lognormal": (stats.lognorm(0.7, scale=5), {"floc": 0}),
    "inverse_gaussian": (stats.invgauss(0.6, scale=4), {"floc": 0}),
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


def duration(time):
    return f"{time:.3g} s" if time >= 0.9995 else f"{1e3 * time:.3g} ms"


def cell(ours, theirs):
    ratio = theirs / ours
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 2 else 2}f}× ({duration(ours)})"


def typed(name):
    """The catalogue's family as a user would give it: a formula and domains, and no name."""
    family = sd.families.get(name.partition(",")[0])
    domains = {key: str(domain) for key, domain in family.params.items()}
    return sd.Family(str(family.density), support=str(family.support), params=domains)


def main(names):
    warnings.simplefilter("ignore")  # SciPy's optimisers step outside the domain
    print("| Family |", *(f"N = {n:,} |" for n in SIZES), f"{GROUPS:,} groups of 50 |")
    print("|---" * (2 + len(SIZES)) + "|")
    for name in names:
        (member, fixed), derivation, cells = PEERS[name], sd.derive_ml(typed(name)), []
        peer = partial(member.dist.fit, **fixed)
        for n in SIZES:
            x = member.rvs(n, random_state=np.random.default_rng(n))
            cells.append(cell(*seconds(partial(derivation.fit, x), partial(peer, x))))
        x = member.rvs((GROUPS, 50), random_state=np.random.default_rng(50))
        loop = partial(lambda fit, rows: [*map(fit, rows)], peer, x[:LOOPED])
        ours, theirs = seconds(partial(derivation.fit, x, axis=1), loop)
        print(
            f"| {name} |",
            *(f"{each} |" for each in cells),
            cell(ours, theirs * GROUPS / LOOPED),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or PEERS)
