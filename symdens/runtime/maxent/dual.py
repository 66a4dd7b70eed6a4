"""Minimise the dual, ln ∫ base·exp(Σ λⱼ(fⱼ − mⱼ)), by Newton's method on a rule that adapts.

It is convex, and its least value is the greatest entropy. Where a step would cross a wall or raise
a new peak, a volumetric barrier holds it back: ½ ln det Σ rrᵀ, where r is the gradient of a node's
or a wall's depth over that depth. If the least value is on a wall, the entropy's is not attained.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..arithmetic import Values
from ..errors import NoSolutionError
from ..interval import Interval
from .basis import Basis, triangle
from .panels import LARGEST, Layout, Rule
from .problem import NoMaximumEntropyError, Problem, contradictory, not_attained, unsolved
from .walls import inside, walls

SETTLED = 1e-12  # the constraints' misfit, in standard deviations
MOST_NOISE = 1e-9  # the same of the rounding, beyond which the features are taken in mpmath
PATIENCE, MOST_STEPS, MOST_PEAKS = 12, 1000, 200
_DEGENERATE = "only a distribution with all its mass on single points, if any, could meet them"


@dataclass(frozen=True)
class Solution:
    """The features' multipliers, the dual's value, and some points among the mass."""

    multipliers: list[Any]
    value: float
    hints: Any
    peaks: Any  # even of little mass, if they matter to a feature


def minimise(
    problem: Problem, values: Values, support: Interval, breaks: Sequence[float]
) -> Solution:
    if any(abs(values[name]) > LARGEST / 1e20 for name in problem.means):
        raise unsolved(f"a mean is beyond {LARGEST / 1e20:.0e}")
    try:
        return _Descent(Basis(problem, values), support, breaks).run()
    except NoMaximumEntropyError as error:
        if error.kind == "unbounded":  # but only if the constraints can be met at all
            try:
                _Descent(Basis(problem, values, flat=True), support, breaks).run()
            except NoSolutionError as other:
                if getattr(other, "kind", "") == "contradictory":
                    raise other from None
        raise


def _log_volume(upper: Any) -> float:
    return float(np.log(np.abs(upper.diagonal())).sum())


class _Descent:
    def __init__(self, basis: Basis, support: Interval, breaks: Sequence[float]) -> None:
        self.basis, self.integer, layout = basis, support.integer, Layout(basis, support, breaks)
        self.rule, self.ends = Rule(basis, layout.panels), layout.ends
        held = np.flatnonzero(self.rule.log_weights.ravel() > -np.inf)
        if not held.size:
            raise contradictory("the base measure is 0 everywhere")
        if basis.kept:
            # Every node of the first panels is a few hundred, among which any two features differ.
            some = held[:: 1 if support.integer else max(len(held) // 200, 1)]
            basis.drop_redundant(0.0, self.rule.x.ravel()[some])
        self.walls, self.aside = walls(basis, self.ends)
        self.rule.features = basis.mixed(self.rule.gaps)
        self.theta, self.steps = inside(self.walls, *self._flat), 0
        self.before, self.promised = self.theta, np.inf
        self.barrier, self.held = 0.1, True  # its weight, and whether the last step had it

    @property
    def _flat(self) -> tuple[Any, Any]:
        return self.rule.features.reshape(self.rule.x.size, -1), self.rule.log_weights.ravel()

    def _look(self) -> None:
        """The dual's value, and the features' means and whitening, at the present multipliers."""
        features, log_weights = self._flat
        self.along = features @ self.theta
        self.levels = self.along + log_weights
        masses = np.exp(self.levels - (top := self.levels.max()))
        self.value, self.masses = float(top + np.log(total := masses.sum())), masses / total
        self.mean = self.masses @ features
        spread, sizes = np.sqrt(self.masses)[:, None] * (features - self.mean), np.abs(features)
        self.upper = triangle(spread) if self.mean.size else np.eye(0)
        self.inverse = lapack.dtrtri(self.upper)[0] if self.mean.size else np.eye(0)
        self.weighted = self.masses + np.square(spread @ self.inverse).sum(1)
        self.sizes, self.blur = self.masses @ sizes, sizes @ np.abs(2e-16 * self.theta)
        targets = 0 if self.basis.precise else np.abs(self.basis.targets[self.basis.kept])
        self.noise = 2e-16 * float(((self.sizes + targets) @ np.abs(self.inverse)).max(initial=0))

    def _rough(self, tolerance: float) -> Any:
        """The panels on which the density, or its product with a feature, is not resolved."""
        rule, weighted = self.rule, self.weighted.reshape(self.rule.x.shape)
        errors = np.abs(weighted[:, None] @ rule.probes).max((1, 2))
        rounding = (self.noise + 2e-16 * abs(self.value)) * (1 + abs(self.upper @ self.theta).sum())
        blur = weighted * (min(rounding, 1e-8) + self.blur.reshape(rule.x.shape))
        rough = errors > tolerance + 100 * blur.sum(1)
        # A second peak may hide between two nodes that are both far below the first.
        levels = np.fmax(self.levels, -1e300).reshape(rule.x.shape)
        left, right = levels[:, 1:-1] - levels[:, :-2], levels[:, 1:-1] - levels[:, 2:]
        drop = np.where((left > 0) & (right > 0), left + right, 0)
        hidden = (drop > 8) & (drop < 1e290) & (levels[:, 1:-1] + drop / 2 > self.value - 80)
        return rough | (hidden.any(1) & rule.probes.any((1, 2)))

    def _refine(self, tolerance: float) -> bool:
        """Split what is rough, and say whether anything was."""
        if self.basis.flat and len(self.rule.panels) > 2000:  # enough to show the features' range
            return False
        if not (rough := self._rough(tolerance)).any():
            return False
        if (rough & self.rule.finest).any():
            if self.masses.reshape(self.rule.x.shape)[rough & self.rule.finest].sum() > 1e-3:
                raise contradictory(_DEGENERATE + ", as far as floats can tell")
            if not (rough := rough & ~self.rule.finest).any():
                return False
        self.rule.split(rough)
        return True

    def _remix(self) -> None:
        """Go on in combinations of the features that are uncorrelated, formed in mpmath.

        The exponent itself is one of them, since at a far peak its terms cancel.
        """
        upper, diagonal = self.upper.copy(), self.upper.diagonal()
        sizes = np.maximum(np.abs(diagonal), 1e-13 * np.abs(upper).max(0))
        upper.flat[:: len(upper) + 1] = sizes * np.sign(diagonal)
        change, theta = lapack.dtrtri(upper)[0], upper @ self.theta
        if theta[largest := np.abs(theta).argmax()]:
            change[:, largest] = self.theta / (size := 2.0 ** np.frexp(theta[largest])[1])
            theta = size * (np.arange(len(theta)) == largest)
        self.basis.mix(change.T)
        self.theta, self.before, self.promised = theta, theta, np.inf
        self.walls.rows = self.walls.rows @ change
        self.rule.remix()

    def run(self) -> Solution:
        remixed = 0
        for _ in range(MOST_STEPS):
            self._look()
            if self.value > self.promised:  # finer panels show a peak that the last step raised
                self.theta, self.promised = (self.theta + self.before) / 2, self.promised + 0.01
                continue
            pull = self.mean @ self.inverse
            misfit, blur = float(pull @ pull) ** 0.5, self.weighted @ self.blur
            limit = 1e-13 if self.basis.precise else MOST_NOISE
            noisy = self.noise > limit * max(misfit, 1) or (blur > 1e-11 and misfit < 10 * blur)
            if noisy and remixed < 4 and self.masses.max() < 1:
                self._remix()
                remixed += 1
                continue
            # While the mass is spread over many nodes of a bounded support, a coarse rule will do.
            if self.ends or misfit < 1e-6 or self.steps > PATIENCE or self.masses.max() > 0.05:
                if self._refine(1e-12 if misfit < 1e-3 else 1e-4):
                    continue
                self._require_feasible()
            if misfit < 1e-7 and not self.ends and self.noise + blur < SETTLED:
                step = -self.inverse @ pull
                if np.abs(self._flat[0] @ step).max() < 1e-6:  # then what is left is its square
                    self.theta = self.theta + step
                    return self._solution()
            if misfit <= SETTLED + self.noise + min(blur, 1e-11) and self._balanced:
                return self._solution()
            if not self._step(-self.inverse @ pull, misfit):
                if misfit < 1e-10 + self.noise and self._balanced:
                    return self._solution()
                raise self._failure()
            remixed = 0
        raise unsolved(f"Newton's method did not settle in {MOST_STEPS} steps")

    def _require_feasible(self) -> None:
        if self.along[self._flat[1] > -np.inf].max() < -10:
            raise contradictory(self._culprits())
        if self.value < -650 or self.masses[self.rule.collapsed].sum() > 0.2:
            raise contradictory(_DEGENERATE)

    @property
    def _balanced(self) -> bool:
        """A feature of nearly infinite variance is within a standard deviation of anything."""
        if not self.mean.size:
            return True
        faded = self.integer and self.sizes.min() < 1e-6  # the solution leaves some integers out
        return faded or bool((np.abs(self.mean) <= (1e-10 + self.noise) * self.sizes).all())

    def _step(self, step: Any, misfit: float) -> bool:
        """Move downhill; or say that the barrier has gone, and left the multipliers on a wall."""
        walls, features, barrier = self.walls, self._flat[0], 0.0
        slack, gain = walls.slack(self.theta), misfit**2
        # Newton's step does not see a node of no mass, and may raise a new peak there.
        depths = 1 + self.value - self.levels
        blind = bool(self.ends) and (features @ step + gain > depths * 0.9 + 3).any()
        # A slow descent is dragging such a peak along; the barrier's path keeps clear of them.
        self.steps += 1
        slow = self.steps > PATIENCE and self.barrier > 1e-9 and (self.held or misfit > 1e-3)
        stuck = misfit <= SETTLED + self.noise
        if (walls.rows @ step > 0.75 * slack).any() or blind or slow or stuck:
            self.barrier /= 1 if self.held else 2
            barrier = self.barrier / len(step)
            rows = np.vstack(
                [(features - self.mean) / depths[:, None], walls.rows / slack[:, None]]
            )
            volume = _log_volume(upper := triangle(rows))
            leverages = np.square(rows @ lapack.dtrtri(upper)[0]).sum(1)
            bends = rows * np.sqrt(2 * barrier * leverages)[:, None]
            inverse = lapack.dtrtri(triangle(np.vstack([self.upper, bends])))[0]
            pull = (self.mean + barrier * leverages @ rows) @ inverse
            step, gain = -inverse @ pull, float(pull @ pull)
            if gain < 1e-13 and barrier < (1e-13 if misfit > 1e-4 else 1e-26):
                return False
            self.barrier /= 10 if gain < max(barrier / 10, 1e-14) else 1
        self.held = barrier > 0
        rates, change = walls.rows @ step / slack, features @ step
        longest = min(100 / np.sqrt(gain), 0.9 / rates.max(initial=1e-300))

        def fall(share: float) -> float:
            levels = self.levels + share * change
            value = (top := levels.max()) + np.log(np.exp(levels - top).sum())
            if not barrier:
                return float(self.value - value)
            deeper = np.append((value - self.value - share * change) / depths, -share * rates)
            eased = volume - _log_volume(triangle(rows / (1 + deeper[:, None])))
            return float(self.value - value + barrier * eased)

        share = min(1.0, longest)
        fallen, slop = fall(share), 1e-14 * (1 + abs(self.value))
        while not fallen > 0.1 * share * gain - slop and share > 1e-200:
            fallen = fall(share := share / (2 if fallen > -1e3 else 16))
        # Toward a narrow peak each of Newton's steps only halves the variance.
        while gain > 0.1 and 1 <= share < min(32, longest / 2) and fallen > 0.6 * gain:
            if not (further := fall(2 * share)) > fallen + 0.2:
                break
            share, fallen = 2 * share, further
        self.before, self.theta = self.theta, self.theta + share * step
        self.promised = self.value + 1
        return True

    def _failure(self) -> NoSolutionError:
        """Why the dual has stopped falling before the constraints are met."""
        walls, labels = self.walls, self.basis.problem.labels
        if not walls.owners:
            return unsolved("Newton's method stalled")
        distances = walls.slack(self.theta) / np.abs(walls.rows @ self.inverse).max(1)
        return not_attained(labels[walls.owners[distances.argmin()]], self.value)

    def _culprits(self) -> str:
        shares = np.abs(np.array(self.basis.multipliers(self.theta), dtype=float))
        labels = [
            each for each, size in zip(self.basis.problem.labels, shares, strict=True) if size
        ]
        return f"no distribution there has these means of {', '.join(labels)}"

    def _solution(self) -> Solution:
        rule, labels = self.rule, self.basis.problem.labels
        gaps = rule.gaps.reshape(rule.x.size, -1)[:, :-1].astype(float)
        shares = self.masses[:, None] * np.column_stack([np.ones(len(gaps)), np.abs(gaps)])
        for j in self.aside:
            if abs(self.masses @ gaps[:, j]) > 1e-10 * shares[:, j + 1].sum():
                raise not_attained(labels[j], self.value)
        if (shares[outermost := rule.outermost(self.ends)].sum(0) > 1e-11 * shares.sum(0)).any():
            raise unsolved("a tail or a pole holds mass beyond the range of floats")
        order = np.argsort(rule.x.ravel())
        places = np.searchsorted(self.masses[order].cumsum(), np.linspace(0.001, 0.999, 25))
        x, levels = (
            rule.x.ravel()[order],
            (self.along + rule.gaps[..., -1].astype(float).ravel())[order],
        )
        weights = ((shares / np.fmax(shares.sum(0), 1e-300)).max(1) * ~outermost)[order]
        rises = np.diff(levels, prepend=-np.inf, append=-np.inf)
        peaks = np.flatnonzero((rises[:-1] > 1e-9) & (rises[1:] < 0) & (weights > 1e-18))
        peaks = x[peaks[np.argsort(-weights[peaks])[:MOST_PEAKS]]]
        return Solution(self.basis.multipliers(self.theta), self.value, x[places], peaks)
