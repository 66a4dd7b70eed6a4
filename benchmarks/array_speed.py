"""Time models with vectors and matrices beside SciPy.

python benchmarks/array_speed.py
"""

import numpy as np
from fit_speed import cell, seconds
from scipy import stats

import symdens as sd

SIZES = [(100, 10), (10_000, 10), (1_000_000, 10), (10_000, 500)]


def row(label, pair):
    cells = [cell(*seconds(*pair(*case))) for case in CASES]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def case(count, size):
    rng = np.random.default_rng(0)
    root = np.eye(size) + rng.normal(size=(size, size)) / (2 * np.sqrt(size))
    mean, cov = rng.normal(size=size), root @ root.T
    return rng.multivariate_normal(mean, cov, count), mean, cov


CASES = [case(*each) for each in SIZES]


def main():
    ours, peer = sd.derive_ml("multivariate_normal").module, stats.multivariate_normal
    print("| Call | " + " | ".join(f"N = {n:,}, l = {size}" for n, size in SIZES) + " |")
    print("|---" * (1 + len(SIZES)) + "|")
    row("`fit`", lambda x, m, c: (lambda: ours.fit(x).params, lambda: peer.fit(x)))
    row(
        "`loglik`",
        lambda x, m, c: (lambda: ours.loglik(x, mu=m, Sigma=c), lambda: peer.logpdf(x, m, c).sum()),
    )
    row(
        "`logpdf`",
        lambda x, m, c: (lambda: ours.logpdf(x, mu=m, Sigma=c), lambda: peer.logpdf(x, m, c)),
    )
    row(
        "`rvs`",
        lambda x, m, c: (
            lambda: ours.rvs(len(x), 0, mu=m, Sigma=c),
            lambda: peer.rvs(m, c, len(x), np.random.default_rng(0)),
        ),
    )


if __name__ == "__main__":
    main()
