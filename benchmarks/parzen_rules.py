"""Measure the error of each bandwidth rule, as a multiple of that of the best h for the sample.

python benchmarks/parzen_rules.py
"""

import numpy as np
from scipy import stats

import symdens as sd

RULES, SIZES, REPEATS = ["silverman", "scott", "sj", "isj", "lscv"], [50, 500, 10_000], 30
MIXTURES = {  # the weights, means and standard deviations of normal parts
    "normal": ([1], [0], [1]),
    "skewed": ([0.2, 0.2, 0.6], [0, 1 / 2, 13 / 12], [1, 2 / 3, 5 / 9]),
    "peaked": ([2 / 3, 1 / 3], [0, 0], [1, 0.1]),
    "two modes": ([0.5, 0.5], [-1, 1], [2 / 3, 2 / 3]),
    "two far modes": ([0.5, 0.5], [-4, 4], [0.2, 0.2]),
    "claw": ([0.5, *[0.1] * 5], [0, -1, -0.5, 0, 0.5, 1], [1, *[0.1] * 5]),
}
GRID = np.linspace(-8, 8, 2001)


def ratios(fit, parts, size, rng):
    weights, means, deviations = map(np.array, parts)
    which = rng.choice(len(weights), size, p=weights)
    x = rng.normal(means[which], deviations[which])
    truth = stats.norm.pdf(GRID[:, None], means, deviations) @ weights

    def error(h):
        return np.square(fit(x, h, tol=1e-4).pdf(GRID) - truth).sum()

    errors = np.array([error(rule) for rule in RULES])
    return errors / min(*errors, *map(error, np.geomspace(0.01, 1, 25)))


if __name__ == "__main__":
    fit, rng, table = sd.derive_parzen().module.fit, np.random.default_rng(0), []
    for parts in MIXTURES.values():
        found = [[ratios(fit, parts, size, rng) for _ in range(REPEATS)] for size in SIZES]
        table.append(np.log(found).mean(1))
    print("| Data | " + " | ".join(f"`{rule}`" for rule in RULES) + " |\n" + "|---" * 6 + "|")
    rows = {**dict(zip(MIXTURES, np.mean(table, 1), strict=True))}
    rows |= {f"all, N = {n:,}": row for n, row in zip(SIZES, np.mean(table, 0), strict=True)}
    for label, row in rows.items():
        print(f"| {label} | " + " | ".join(f"{each:.2f}" for each in np.exp(row)) + " |")
