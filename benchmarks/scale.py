"""Fit 1e9 observations on Dask's threads, and report the time and the process's peak memory.

python benchmarks/scale.py [N]
"""

import resource
import sys
from time import perf_counter

import dask.array as da

import symdens as sd

N = int(float(sys.argv[1])) if sys.argv[1:] else 10**9


def main():
    # Each pass draws its chunks again, so that nothing of this size is ever stored.
    x = da.random.default_rng(0).exponential(2, N, chunks=2**21)
    began = perf_counter()
    x.sum().compute()
    one_pass = perf_counter() - began
    print(f"Drawing and summing {N:.0e} numbers takes {one_pass:.1f} s.\n")
    print("| Family | Time | In such passes | Peak memory | Estimate |\n|---|---|---|---|---|")
    for name in ("normal", "gamma", "weibull"):
        derivation, began = sd.derive_ml(name), perf_counter()
        fit = derivation.fit(x)
        took, peak = perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        found = ", ".join(f"{key} {value:.5f}" for key, value in fit.params.items())
        print(f"| {name} | {took:.0f} s | {took / one_pass:.1f} | {peak / 1024:.0f} MB | {found} |")


if __name__ == "__main__":
    main()
