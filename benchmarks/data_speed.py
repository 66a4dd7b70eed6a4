"""Time real data and output: censoring, weights, a fitted distribution, files and reports.

python benchmarks/data_speed.py
"""

import subprocess
import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from fit_speed import PEERS, cell, duration, seconds, typed
from scipy import stats

import symdens as sd

SIZES = (100, 100_000)
SCRIPT = """
import sys, pandas, scipy.stats
print(scipy.stats.gamma.fit(pandas.read_csv(sys.argv[1])["x"], floc=0))
"""


def draws(name, size):
    return PEERS[name][0].rvs(size, random_state=np.random.default_rng(size))


def censored(name, side, size):
    x, (member, fixed) = draws(name, size), PEERS[name]
    limits = np.random.default_rng(0).permutation(x) * (1.5 if side == "right" else 0.5)
    hidden = x > limits if side == "right" else x < limits
    seen, derivation = np.where(hidden, limits, x), sd.derive_ml(typed(name), censored=True)
    theirs = getattr(stats.CensoredData, f"{side}_censored")(seen, hidden)
    ours = partial(derivation.fit, seen, **{f"{side}_censored": hidden})
    return ours, partial(member.dist.fit, theirs, **fixed)


def fitted(name, method, size):
    x, (member, _) = draws(name, size), PEERS[name]
    law = sd.derive_ml(typed(name)).fit(x).distribution
    at = member.cdf(x) if method == "ppf" else x
    return partial(getattr(law, method), at), partial(getattr(member, method), at)


def command(folder, size):
    np.savetxt(
        path := Path(folder, f"{size}.csv"), draws("gamma", size), "%.6f", header="x", comments=""
    )
    run = partial(subprocess.run, check=True, capture_output=True)
    ours = [sys.executable, "-m", "symdens", "fit", path, "--family", "gamma"]
    return partial(run, ours), partial(run, [sys.executable, "-c", SCRIPT, path])


def beside_peers(folder):
    rows = {
        "Weibull, censored on the right": partial(censored, "weibull", "right"),
        "gamma, censored on the right": partial(censored, "gamma", "right"),
        "lognormal, censored on the left": partial(censored, "lognormal", "left"),
        **{
            f"{name} `{method}`": partial(fitted, name, method)
            for name in ("gamma", "weibull")
            for method in ("cdf", "ppf")
        },
        "`symdens fit`, gamma": partial(command, folder),
    }
    print("| Work |", *(f"N = {n:,} |" for n in SIZES))
    print("|---" * (1 + len(SIZES)) + "|")
    for label, calls in rows.items():
        print(f"| {label} |", *(f"{cell(*seconds(*calls(n)))} |" for n in SIZES), flush=True)


def cost(call):
    """The time, and the most memory that the call takes beyond its input."""
    (time,) = seconds(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{duration(time)}, {peak / 1e6:.0f} MB"


def tenfold():
    gamma, weibull = sd.derive_ml("gamma"), sd.derive_ml("weibull")
    lifetimes = sd.derive_ml("weibull", censored=True)
    posterior = sd.derive_posterior(
        "exponential", prior={"lambda": sd.families.gamma(alpha=2, beta=1)}
    )
    window = sd.derive_parzen("gaussian")
    rows = {
        "gamma": lambda x: partial(gamma.fit, x),
        "gamma, weighted": lambda x: partial(gamma.fit, x, weights=np.sqrt(x)),
        "gamma, groups of 50": lambda x: partial(gamma.fit, x.reshape(-1, 50), axis=1),
        "Weibull": lambda x: partial(weibull.fit, x),
        "Weibull, censored": lambda x: partial(lifetimes.fit, x, right_censored=x % 1 < 0.3),
        "conjugate posterior": lambda x: partial(posterior.fit, x),
        "Parzen, with its rule, on a grid": lambda x: lambda: window.fit(x).pdf(np.arange(1024)),
    }
    samples = [draws("gamma", n) for n in (10**6, 10**7)]
    print("\n| Fit | N = 1,000,000 | N = 10,000,000 |\n|---|---|---|")
    for label, call in rows.items():
        print(f"| {label} |", *(f"{cost(call(x))} |" for x in samples), flush=True)


def output():
    derivation = sd.derive_ml("weibull")
    derivation.verify()
    print("\n| Call | First time |\n|---|---|")
    calls = {f"`{name}`": getattr(derivation, name) for name in ("to_markdown", "to_latex")}
    calls["`to_html`, with figures"] = partial(derivation.to_html, draws("weibull", 100))
    help_ = [sys.executable, "-m", "symdens", "--help"]
    calls["`symdens --help`"] = partial(subprocess.run, help_, check=True, capture_output=True)
    for label, call in calls.items():
        began = perf_counter()
        call()
        print(f"| {label} | {duration(perf_counter() - began)} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # SciPy's optimisers step outside the domain
    with TemporaryDirectory() as folder:
        beside_peers(folder)
    tenfold()
    output()
