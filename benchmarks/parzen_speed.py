"""Time Parzen estimates, fit and evaluation together, beside KDEpy, SciPy and scikit-learn.

python benchmarks/parzen_speed.py
"""

import numpy as np
import sympy as sp
from fit_speed import cell, seconds
from KDEpy import FFTKDE
from scipy import stats
from sklearn.neighbors import KernelDensity

import symdens as sd

rng = np.random.default_rng(0)


def sample(*shape):
    return rng.normal(size=shape) * 0.7 + rng.choice([-1.0, 1.0], shape)


def row(label, kernel, x, points, h, tol, peer):
    """Errors are shares of the peak, against the plain sum at 200 of the points."""
    module, some = sd.derive_parzen(kernel).module, rng.choice(len(points), 200)
    rows, kernel = x.reshape(len(x), -1), sd.families.kernel(kernel)
    shape = sp.lambdify(kernel.variable, kernel.density)
    gaps = ((rows - each) / h for each in points[some])
    terms = (np.where(np.abs(u) <= float(kernel.support.hi), shape(u), 0) / h for u in gaps)
    exact = np.array([each.prod(1).mean() for each in terms])
    calls = lambda: module.fit(x, h, tol=tol).pdf(points), peer
    errors = (f"{np.abs(call()[some] - exact).max() / exact.max():.0e}" for call in calls)
    print(f"| {label} | {cell(*seconds(*calls))} | {' | '.join(errors)} |", flush=True)


def one_dimension():
    x, grid = sample(10**6), np.linspace(-5.5, 5.5, 1024)
    label = "1-D, N = 1e6, grid of 1024, tol 1e-5 | FFTKDE"
    row(label, "gaussian", x, grid, 0.05, 1e-5, lambda: FFTKDE(bw=0.05).fit(x).evaluate(grid))
    y, points = sample(10**5), sample(10**4)

    def interpolated():
        return np.interp(points, *FFTKDE(bw=0.08).fit(y).evaluate())

    label = "1-D, N = 1e5, 1e4 points, tol 1e-5 | FFTKDE and `interp`"
    row(label, "gaussian", y, points, 0.08, 1e-5, interpolated)
    for kernel, theirs, h in [
        ("box", "tophat", 0.1),
        ("epanechnikov", "epanechnikov", 0.2),
        ("triangular", "linear", 0.2),
        ("cosine", "cosine", 0.2),
    ]:
        tree = KernelDensity(kernel=theirs, bandwidth=h)

        def peer(tree=tree):
            return np.exp(tree.fit(y[:, None]).score_samples(points[:, None]))

        label = f"1-D {kernel}, N = 1e5, 1e4 points, exact | scikit-learn"
        row(label, kernel, y, points, 0.2, 0, peer)


def several_dimensions():
    x, axis = sample(10**5, 2), np.linspace(-5.5, 5.5, 256)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
    label = "2-D, N = 1e5, grid of 256 × 256, tol 1e-3 | FFTKDE"
    row(label, "gaussian", x, grid, 0.15, 1e-3, lambda: FFTKDE(bw=0.15).fit(x).evaluate(grid))
    for size in (5, 10):
        # SciPy scales its kernel by the covariance, so the data are whitened.
        y, points = sample(20_000, size), sample(5000, size)
        y = y @ np.linalg.inv(np.linalg.cholesky(np.cov(y.T))).T

        def peer(y=y, points=points):
            return stats.gaussian_kde(y.T, 0.5)(points.T)

        label = f"{size}-D, N = 2e4, 5e3 points, exact | `gaussian_kde`"
        row(label, "gaussian", y, points, 0.5, 0, peer)


if __name__ == "__main__":
    print("| Work | Peer | Speed | Our error | The peer's |\n|---|---|---|---|---|")
    one_dimension()
    several_dimensions()
