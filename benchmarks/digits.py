"""Sweep the scalar catalogue against mpmath, and print the correct digits as a Markdown table.

python benchmarks/digits.py [--seed N] [--verbose] [FAMILY[:CASE] ...]

The oracle reads the catalogue's text and shares no code with symdens. docs/digits.md has the rules.
"""

import argparse
import re
import signal
import sys
import tomllib
import warnings
import zlib
from collections import Counter
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.resources import files
from time import process_time
from typing import Any, NamedTuple

import mpmath
import numpy as np
from scipy import stats

import symdens as sd

CATALOGUE = tomllib.loads(files("symdens.families").joinpath("catalogue.toml").read_text("utf-8"))
DIGITS, PATIENCE = 12, 10  # the second is in seconds of CPU, for one call
INF, TINY = np.inf, 5e-324
# The least and the greatest float of each domain and support; the others are the whole line.
ENDS = {
    **dict.fromkeys(["positive", "[x_m, oo)"], (TINY, INF)),
    **dict.fromkeys(["[0, oo)", "0..oo", "0..n", "x >= 0 and 1 + xi*x/sigma > 0"], (0, INF)),
    **dict.fromkeys(["[0, 1]", "0..1"], (0, 1)),
    "(0, 1]": (TINY, 1),
    "1..oo": (1, INF),
    "unit": (TINY, 1 - 2**-53),
}


class Row(NamedTuple):
    draw: Any  # from the parameters, in the catalogue's order, to `rvs(size, random_state)`
    truth: tuple
    shapes: tuple = ()  # the positions of the parameters that are swept
    peer: Any = None  # from the data to SciPy's estimate, in the catalogue's parameters


def law(family, convert=lambda *params: params):
    return lambda *params: lambda n, rng: family.rvs(*convert(*params), size=n, random_state=rng)


def peer(family, convert=lambda *found: found, **fixed):
    return lambda x: convert(*map(np.float64, family.fit(x, **fixed)))


def scaled(family, truth, order=1):
    """A family whose parameters are SciPy's shapes and then its scale, or the reverse."""
    draw = law(family, lambda *p: (*p[::order][:-1], 0, p[::order][-1]))
    shapes = tuple(range(len(truth))[::order][:-1])
    return Row(draw, truth, shapes, peer(family, lambda *p: (*p[:-2], p[-1])[::order], floc=0))


def located(family, *shape, sign=1):
    draw = law(family, lambda m, s, *rest: (*(sign * each for each in rest), m, s))
    back = peer(family, lambda *p: (*p[-2:], *(sign * each for each in p[:-2])))
    return Row(draw, (1.5, 2, *shape), (2,) * len(shape), back)


def kumaraswamy(a, b):
    return lambda n, rng: rng.beta(1, b, n) ** (1 / a)


def lindley(theta):
    return lambda n, rng: rng.gamma(1 + (rng.random(n) > theta / (1 + theta)), 1 / theta)


def beta_geometric(a, b):
    return lambda n, rng: np.floor(np.log(rng.random(n)) / np.log1p(-rng.beta(a, b, n)))


s, BOTH = stats, {"floc": 0, "fscale": 1}
# fmt: off
ROWS = {
    "normal": located(s.norm),
    "half_normal": scaled(s.halfnorm, (2,)),
    "lognormal": Row(law(s.lognorm, lambda m, d: (d, 0, np.exp(m))), (0.7, 0.6), (1,),
                     peer(s.lognorm, lambda d, _, m: (np.log(m), d), floc=0)),
    "skew_normal": located(s.skewnorm, 3),
    "exponential": Row(law(s.expon, lambda r: (0, 1 / r)), (2.5,), (),
                       peer(s.expon, lambda _, m: (1 / m,), floc=0)),
    "erlang": Row(law(s.gamma, lambda k, r: (k, 0, 1 / r)), (4, 1.5), (0,)),
    "gamma": Row(law(s.gamma, lambda a, r: (a, 0, 1 / r)), (2.5, 1.5), (0,),
                 peer(s.gamma, lambda a, _, m: (a, 1 / m), floc=0)),
    "inverse_gamma": scaled(s.invgamma, (3.5, 2)),
    "chi_squared": Row(law(s.chi2), (4.5,), (0,), peer(s.chi2, lambda *p: p[:1], **BOTH)),
    "beta": Row(law(s.beta), (2.5, 4), (0, 1), peer(s.beta, lambda *p: p[:2], **BOTH)),
    "kumaraswamy": Row(kumaraswamy, (2.5, 4), (0, 1)),
    "uniform": Row(law(s.uniform, lambda a, b: (a, b - a)), (-1, 3), (),
                   peer(s.uniform, lambda a, w: (a, a + w))),
    "pareto": scaled(s.pareto, (2.5, 3)),
    "lomax": scaled(s.lomax, (1.5, 3)),
    "beta_prime": scaled(s.betaprime, (3, 2, 2)),
    "laplace": located(s.laplace),
    "generalised_normal": located(s.gennorm, 1.6),
    "logistic": located(s.logistic),
    "log_logistic": scaled(s.fisk, (2, 3.5), -1),
    "cauchy": located(s.cauchy),
    "student_t": located(s.t, 2),
    "rayleigh": scaled(s.rayleigh, (2,)),
    "maxwell": scaled(s.maxwell, (2,)),
    "nakagami": Row(law(s.nakagami, lambda m, w: (m, 0, w**0.5)), (2.5, 3), (0,),
                    peer(s.nakagami, lambda m, _, d: (m, d * d), floc=0)),
    "rice": Row(law(s.rice, lambda nu, d: (nu / d, 0, d)), (4, 1.5), (0,),
                peer(s.rice, lambda b, _, d: (b * d, d), floc=0)),
    "weibull": scaled(s.weibull_min, (1.7, 3)),
    "gumbel": located(s.gumbel_r),
    "generalised_extreme_value": located(s.genextreme, 0.2, sign=-1),
    "generalised_pareto": Row(law(s.genpareto, lambda d, xi: (xi, 0, d)), (2, 0.2), (1,),
                              peer(s.genpareto, lambda xi, _, d: (d, xi), floc=0)),
    "gompertz": Row(law(s.gompertz, lambda eta, b: (eta, 0, 1 / b)), (0.4, 1.5), (0,),
                    peer(s.gompertz, lambda eta, _, d: (eta, 1 / d), floc=0)),
    "inverse_gaussian": Row(law(s.invgauss, lambda m, k: (m / k, 0, k)), (2, 5), (1,),
                            peer(s.invgauss, lambda m, _, k: (m * k, k), floc=0)),
    "generalised_inverse_gaussian": Row(
        law(s.geninvgauss, lambda p, a, b: (p, (a * b) ** 0.5, 0, (b / a) ** 0.5)),
        (0.7, 0.5, 1.5), (1,)),
    "levy": scaled(s.levy, (2,)),
    "lindley": Row(lindley, (0.7,), (0,)),
    "von_mises": Row(law(s.vonmises, lambda m, k: (k, m)), (2, 3), (1,),
                     peer(s.vonmises, lambda k, m, _: (m, k), fscale=1)),
    "bernoulli": Row(law(s.bernoulli), (0.3,), (0,)),
    "binomial": Row(law(s.binom), (20, 0.45), (0,)),
    "poisson": Row(law(s.poisson), (3.5,), (0,)),
    "geometric": Row(law(s.geom, lambda p: (p, -1)), (0.3,), (0,)),
    "negative_binomial": Row(law(s.nbinom), (2.5, 0.3), (0,)),
    "beta_binomial": Row(law(s.betabinom), (12, 2.5, 1.5), (0, 1)),
    "beta_geometric": Row(beta_geometric, (2.5, 4), (0, 1)),
}
# fmt: on
ORDER = {
    "uniform": {"a": np.min, "b": np.max},
    "pareto": {"x_m": np.min},
    "laplace": {"mu": np.median},
}


class OvertimeError(BaseException):
    """Not an Exception, so that no handler in the code under test swallows it."""


@contextmanager
def limited(seconds, action="ignore"):
    def ring(*_):
        raise OvertimeError

    signal.signal(signal.SIGVTALRM, ring)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        with warnings.catch_warnings(action=action):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class Oracle:
    """A catalogue density, as its text has it, in this many digits."""

    def __init__(self, name, digits):
        self.c = c = mpmath.mp.clone()
        c.dps, entry = digits, CATALOGUE[name]
        self.name, self.domains, self.support = name, entry["params"], entry["support"]
        self.ends = [ENDS.get(domain, (-INF, INF)) for domain in self.domains.values()]
        special = ("gamma", "factorial", "besseli", "binomial", "beta", "sqrt")
        names = {each: lru_cache(64)(getattr(c, each)) for each in special}
        names |= {"log": c.log, "cos": c.cos, "pi": +c.pi, "Phi": self.phi, "exp": self.exp}
        names["besselk"] = lru_cache(64)(self.besselk)
        names["beta_function"] = names["beta"]  # a family may have a parameter of that name too
        formula = entry["density"].replace("^", "**").replace("beta(", "beta_function(")
        text = f"x, {', '.join(self.domains)}: {formula}"
        self.density = eval("lambda " + text.replace("lambda", "lambda_"), names)

    def exp(self, z):
        return self.c.zero if z < 0 and self.c.mag(z) > 1100 else self.c.exp(self.tame(z))

    def tame(self, z):
        return min(z, 1e300)  # the exponent of the result is itself a number in memory

    def phi(self, z):
        return self.c.ncdf(z) if abs(z) < 1e100 else 1 if z > 0 else self.exp(-z * z / 2) / -z

    def besselk(self, order, z):
        """½∫exp(order·t − z·cosh t) dt by the trapezoid rule; mpmath's fails at high orders."""
        c, depth = self.c, 2.4 * self.c.dps + 10
        peak, bend = c.asinh(order / z), c.hypot(order, z)
        strip = min(1, c.sqrt(2 * depth / bend))
        total, step = c.one, 6 * strip / (depth + bend * strip**2 / 2)
        for h in (step, -step):
            t = peak + h
            while (level := order * (t - peak) - z * c.cosh(t) + bend) > -depth:
                total, t = total + c.exp(level), t + h
        return total * step / 2 * c.exp(order * peak - bend)

    def loglik(self, tally, theta):
        c, theta = self.c, [*map(self.c.mpf, theta)]
        if not all(lo <= v <= hi for v, (lo, hi) in zip(theta, self.ends, strict=True)):
            return -c.inf
        given, total = dict(zip(self.domains, theta, strict=True)), c.one
        for x, count in tally:
            if not self.holds(x := c.mpf(x), given):
                return -c.inf
            total *= self.density(x, *theta) ** count
        return c.log(total)

    def holds(self, x, given):
        """Whether x is in a support that moves with the parameters."""
        if "xi" in self.support:
            return 1 + given["xi"] * (x - given.get("mu", 0)) / given["sigma"] > 0
        if moving := re.fullmatch(r"\[(a|x_m), (\w+)[])]|0\.\.(n)", self.support):
            return given.get(moving[1], 0) <= x <= given.get(moving[2] or moving[3], INF)
        return True

    def peak(self, tally, start, free, rounds=8):
        """Newton's method on differences: the strict maximum and its standard errors, or None."""
        c, theta, size = self.c, np.array([*map(self.c.mpf, start)]), len(free)
        h, errors = c.mpf(10) ** (-3 * c.dps // 10), np.zeros(len(start))
        least = [(lo < 0) * (min(abs(tally[-1][0]), 1) or 1) / 1000 for lo, _ in self.ends]
        for _ in range(rounds if free else 0):
            axes = np.diag(np.maximum(abs(theta), least) * h)[free]
            here = self.loglik(tally, theta)
            up, down = (
                np.array([self.loglik(tally, theta + sign * a) - here for a in axes])
                for sign in (1, -1)
            )
            firm = np.diag(-up - down)
            for i, j in zip(*np.tril_indices(size, -1), strict=True):
                both = sum(self.loglik(tally, theta + k * (axes[i] + axes[j])) for k in (1, -1))
                firm[i, j] = firm[j, i] = (2 * here - both - firm[i, i] - firm[j, j]) / 2
            if not (c.isfinite(firm.sum()) and firm.diagonal().all()):
                return None
            unit = np.array([1 / c.sqrt(abs(each)) for each in firm.diagonal()])
            spectrum, turn = c.eigsy(c.matrix((firm * unit * unit[:, None]).tolist()))
            if min(map(abs, spectrum)) < h**1.5:
                return None
            cov = np.array((turn * c.diag([1 / e for e in spectrum]) * turn.T).tolist())
            cov = cov * unit * unit[:, None]
            theta = theta + (move := cov @ (up - down) / 2) @ axes
            if max(abs(move)) * h < 1e-18:
                if min(spectrum) < 0:
                    return None
                errors = np.array([c.sqrt(v) for v in cov.diagonal()]) @ axes
                return theta, errors
        return None if free else (theta, errors)

    def exact(self, x, tally, start, rounds=8):
        """The maximum near `start`, and the size against which each error in it is measured."""
        order, whole = ORDER.get(self.name, {}), [".." in d for d in self.domains.values()]
        start = [order[n](x) if n in order else v for n, v in zip(self.domains, start, strict=True)]
        smooth = [j for j, n in enumerate(self.domains) if n not in order]
        kinks = x if "abs(" in CATALOGUE[self.name]["density"] else ()
        held = [j for j in smooth if whole[j] or start[j] in (*self.ends[j], *(() if j else kinks))]
        free = [j for j in smooth if j not in held]
        if not (found := self.peak(tally, start, free, rounds)):
            return None
        theta, errors = found
        for j, sign in ((j, sign) for j in held for sign in (1, -1)):
            # An integer, an edge or a kink must beat its neighbours, with the rest fitted anew.
            beside, gap = theta.copy(), abs(theta[j]) * 10.0**-DIGITS or 1e-5 * np.abs(x).max()
            beside[j] += sign * (self.c.ceil(gap) if whole[j] else gap or 1e-5)
            other = self.peak(tally, beside, free, 12)
            if self.loglik(tally, other[0] if other else beside) > self.loglik(tally, theta):
                return None
        signed = [lo < 0 for lo, _ in self.ends]
        return theta, np.maximum(abs(theta), np.where(signed, errors, 0))


oracle = lru_cache(8)(Oracle)


def digits(found, theta, sizes):
    """The correct digits of the worst entry, up to 16."""
    if not np.isfinite(found).all():
        return 0
    errors = [abs(v - t) / (size or TINY) for v, t, size in zip(found, theta, sizes, strict=True)]
    return -np.log10(np.clip(float(max(errors)), 1e-16, 1))


def inside(name, x):
    """The data, folded into the support."""
    support = CATALOGUE[name]["support"]
    x, (lo, hi) = np.asarray(x, float), ENDS.get(support, (-INF, INF))
    x = x[np.isfinite(x)]
    x = np.abs(x) if lo >= 0 else x
    if ".." in support:
        return np.round(x) % 2 if hi == 1 else np.round(x)
    if support == "(-pi, pi]":
        return np.where(np.abs(x) < np.pi, x, np.arctan2(np.sin(x), np.cos(x)))
    x = np.where(x < 1, x, x / (1 + x)) if hi < INF else x
    return x[(lo <= x) & (x <= hi)]


def members(name, rng):
    """The family's usual member, and others with one shape each from 1e-3 to 1e8."""
    row, domains = ROWS[name], [*CATALOGUE[name]["params"].items()]
    yield "usual", row.truth
    for j in row.shapes:
        key, domain = domains[j]
        for size in (1e-3, 0.05, 20, 300, 1e4, 1e8):
            value = size * rng.uniform(1, 2)
            value = (
                1 / (1 + value) if "1]" in domain else np.ceil(value) if ".." in domain else value
            )
            value = int(value) if ".." in domain else value
            yield f"{key}~{size:g}", (*row.truth[:j], value, *row.truth[j + 1 :])


def cases(name, rng):
    """Each case is a name, the data, and the member that gave them if there is one."""
    row = ROWS[name]
    draw = row.draw(*row.truth)
    for label, truth in members(name, rng):
        yield label, row.draw(*truth)(24, rng), truth
    # Quantiles of a larger sample are so typical that they have a maximum, in any units.
    base = 1.0 * rng.permutation(np.sort(draw(2400, rng))[50::100])
    for n in (1, 2, 3, 6):
        yield f"N={n}", draw(n, rng), row.truth
    counts = ".." in CATALOGUE[name]["support"]
    for unit in (1e9, 1e30) if counts else (1e-200, 1e-9, 1e9, 1e200):
        yield f"unit={unit:g}", base * unit, None
    bounded = CATALOGUE[name]["support"] in ("unit", "(-pi, pi]")

    def moved(x, offset):
        return 0.7 + x / offset / 4 if bounded else x + offset * rng.uniform(1, 2)

    for offset in (10, 100, 1e4, 1e9):
        yield f"offset={offset:g}", moved(base, offset), None
    yield "offset and a stray", np.append(moved(base, 1e9), 0.001), None
    yield "equal", np.full(5, base[0]), None
    yield "ties", rng.choice(base[:4], 24), None
    yield "rounded", np.round(base, 0 if base.std() > 1 else 1), row.truth
    for far in (1e-30, 1e3, 1e12):  # among so many that a probe of a few points misses it
        yield f"outlier={far:g}", np.insert(rng.choice(base, 300), 7, far), None
    yield "uniform data", rng.uniform(0, 9, 24), None
    yield "Cauchy data", 3 * rng.standard_cauchy(24), None
    yield "two clusters", np.append(rng.normal(2, 0.1, 11), rng.normal(40, 1, 13)), None
    yield "many decades", 10 ** rng.uniform(-12, 12, 24), None
    # The oracle's cost is in the distinct values.
    yield "N=100000", rng.choice(draw(120, rng), 100_000), row.truth
    yield "N=9000, offset", moved(rng.choice(base, 9000), 5), None


def misplaced(name, label, x, error, rivals):
    """The fault in a refusal, or an empty string."""
    support, tally = CATALOGUE[name]["support"], sorted(Counter(x.tolist()).items())
    if len(tally) == 1 or re.search("[Nn]o float (can|in its domain)", str(error)):
        return ""
    stretched = label.startswith("unit=") and ".." not in support and support != "unit"
    moved = label.startswith("offset=") and support == "real"
    if (stretched and "pi" not in support) or moved:
        return f"refused: {error}"
    for start in rivals:
        with suppress(ArithmeticError, ValueError, TypeError, OvertimeError), limited(1):
            if found := oracle(name, 100).exact(x, tally, start):
                return f"refused a maximum at {found[0].astype(float)}: {error}"
    return ""


def judged(name, label, derivation, x, truth):
    """Our digits or None for a refusal, SciPy's digits, and the fault if there is one."""
    tally, rivals = sorted(Counter(x.tolist()).items()), [truth] if truth else []
    theirs = None
    if ROWS[name].peer and len(x) < 1000:
        theirs = [np.nan] * len(ROWS[name].truth)
        with suppress(Exception, OvertimeError), limited(1):
            rivals.append(theirs := ROWS[name].peer(x))
    rivals = [each for each in rivals if np.isfinite(np.array(each, float)).all()]
    try:
        with limited(PATIENCE, "error"):
            fit = derivation.fit(x)
    except sd.SymdensError as error:
        return None, None, misplaced(name, label, x, error, rivals)
    except (Exception, OvertimeError) as error:
        return None, None, f"raised {error!r}"
    ours = [fit.params[key] for key in CATALOGUE[name]["params"]]
    for precision in (100, 800):  # a miss has to be confirmed
        exact, found = oracle(name, precision), None
        with suppress(ArithmeticError, OvertimeError), limited(PATIENCE):
            found = exact.exact(x, tally, ours)
        if found and digits(ours, *found) >= DIGITS - 2:
            break
    if not found:
        return 0, None, f"no maximum is confirmed near {fit}"
    right, height = digits(ours, *found), exact.loglik(tally, found[0])
    fault = f"{right:.1f} digits in {fit}" if right < DIGITS else ""
    if abs(fit.loglik - height) > 1e-10 * max(abs(height), len(x)):
        fault = f"loglik is {fit.loglik}, not {float(height)}"
    for rival in rivals if fit.status != "local" else ():
        with suppress(ArithmeticError, ValueError, OvertimeError), limited(1):
            if exact.loglik(tally, rival) > height + 1e-9 * max(abs(height), 1):
                fault = f"it is higher at {np.array(rival)} than at {fit}"
    return right, None if theirs is None else digits(theirs, *found), fault


def tails(name, module, truth, rng):
    """For points in the bulk and far outside it, the fault of `logpdf` or an empty string."""
    far = np.array([1e-300, 1e-17, 1 - 1e-15, 900, 1e15, 1e160, 1e300])
    bulk = ROWS[name].draw(*truth)(2, rng)
    x = np.unique(inside(name, np.concatenate([far, -far, bulk])))
    params = dict(zip(CATALOGUE[name]["params"], truth, strict=True))
    try:
        with limited(PATIENCE, "error"):
            found = module.logpdf(x, **params)
    except (Exception, OvertimeError) as error:
        yield f"logpdf raised {error!r}"
        return
    for point, value in zip(x.tolist(), found.tolist(), strict=True):
        for precision in (60, 400):
            right = np.nan
            with suppress(ArithmeticError, ValueError, OvertimeError), limited(2):
                right = float(oracle(name, precision).loglik([(point, 1)], truth))
            if good := value == right or abs(value - right) <= 1e-12 * max(abs(right), 1) < INF:
                break
        yield "" if good else f"logpdf({point!r}, {params}) is {value}, not {right}"


@np.errstate(all="ignore")
def drawn(name, seed):
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    every = [(label, inside(name, x), truth) for label, x, truth in cases(name, rng)]
    return [case for case in every if len(case[1])], [*members(name, rng)], rng


def sweep(name, only, seed, verbose):
    """One row of the table, and its counts; each fault goes to stderr."""
    derivation, counts, ours, theirs = sd.derive_ml(name), Counter(), [], []
    samples, shapes, rng = drawn(name, seed)

    def note(label, kind, fault):
        counts.update([kind, "faults"] if fault else [kind])
        if fault:
            print(f"{name}:{label}: {fault}", file=sys.stderr, flush=True)

    for label, x, truth in (case for case in samples if case[0].startswith(only)):
        start = process_time()
        right, peers, fault = judged(name, label, derivation, x, truth)
        note(label, "refused" if right is None else "fitted", fault)
        ours += [] if right is None else [right]
        theirs += [] if peers is None else [peers]
        if verbose:
            print(f"  {name}:{label} {right} in {process_time() - start:.2f} s", flush=True)
    for label, truth in shapes if "logpdf".startswith(only) else ():
        for fault in tails(name, derivation.module, truth, rng):
            note(label, "logpdf", fault)
    summaries = (f"{np.median(d):.1f} / {min(d) + 0:.1f}" if d else "" for d in (ours, theirs))
    cells = [name, counts["fitted"], counts["refused"], *summaries, counts["faults"] or ""]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    enough = sum(each >= DIGITS for each in theirs)
    return counts + Counter({"fitted by SciPy": len(theirs), "of those with 12 digits": enough})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", default=ROWS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    options, counts = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")  # the samplers overflow; `limited` makes ours errors again
    print("| Family | Fitted | Refused | Digits: median / least | SciPy's | Faults |")
    print("|---" * 6 + "|")
    for name, _, only in (each.partition(":") for each in options.families):
        counts += sweep(name, only, options.seed, options.verbose)
    print("\n" + ", ".join(f"{kind}: {count}" for kind, count in counts.items()))
    return bool(counts["faults"])


if __name__ == "__main__":
    sys.exit(main())
