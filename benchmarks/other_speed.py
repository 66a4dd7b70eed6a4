"""Time the other generated functions beside SciPy's, and the symbolic work on its own.

python benchmarks/other_speed.py
"""

from functools import partial
from statistics import median
from time import perf_counter

import numpy as np
from fit_speed import PEERS, cell, seconds

import symdens as sd


def functions(name, size):
    member, _ = PEERS[name]
    x, module = member.rvs(size, random_state=np.random.default_rng(1)), sd.derive_ml(name).module
    params = module.fit(x).params
    pairs = [
        (partial(module.logpdf, x, **params), partial(member.logpdf, x)),
        (partial(module.loglik, x, **params), lambda: member.logpdf(x).sum()),
        (
            partial(module.rvs, size, 1, **params),
            partial(member.rvs, size, np.random.default_rng(1)),
        ),
    ]
    return [cell(*seconds(*pair)) for pair in pairs]


def main():
    times = {"derive_ml": [], "verify": []}
    for name in sd.families.names():
        start = perf_counter()
        derivation = sd.derive_ml(name)
        times["derive_ml"].append((middle := perf_counter()) - start)
        derivation.verify()
        times["verify"].append(perf_counter() - middle)
    print("| Call | Median | Worst |\n|---|---|---|")
    for call, each in times.items():
        print(f"| `{call}` | {median(each):.2f} s | {max(each):.1f} s |")
    print("\n| Family | N | `logpdf` | `loglik` | `rvs` |\n|---|---|---|---|---|")
    for name in ("normal", "gamma", "weibull", "student_t"):
        for size in (100, 1_000_000):
            print(f"| {name} | {size:,} |", " | ".join(functions(name, size)), "|", flush=True)


if __name__ == "__main__":
    main()
