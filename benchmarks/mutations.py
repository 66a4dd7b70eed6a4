"""Plant errors in derivations, and count those that `verify` lets pass.

    python benchmarks/mutations.py [--mutants 10] [--seed 0] [--seeds 100] [method ...]

A mutant counts only if it changes an answer, which is decided here with nothing of the checker:
a formula by SymPy's value at seeded points, and a module by its outputs for seeded inputs.
"""

import argparse
import ast
import copy
import dataclasses
import warnings
from collections import Counter
from collections.abc import Mapping
from functools import partial
from random import Random

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

import symdens as sd
from symdens.algebra.limit import attempt
from symdens.record.steps import Given, Line, N, Over, Step

OFF = sp.Rational(1, 10**6)
SECONDS = 20
PLACES = ("claims", "lines", "results", "source")
EQUATIONS = {"solves", "expression", "needs"}  # which a factor does not change
PROBLEM = {"family", "prior", "problem", "estimation", "plain", "unknowns"}  # what the user gave
ANSWERS = ("results", "equations", "statistics", "updates", "distributions", "distribution")


def by_quadrature():
    return sd.derive_posterior("exponential", {"lambda": sd.families.rayleigh(sigma=1)})


MOMENTS = {"x": "mu", "(x - mu)*transpose(x - mu)": "Sigma"}
METHODS = {
    "ml, closed form": partial(sd.derive_ml, "lindley"),
    "ml, iteration": partial(sd.derive_ml, "gamma"),
    "ml, order statistic": partial(sd.derive_ml, "pareto"),
    "censored": partial(sd.derive_ml, "exponential", censored=True),
    "theory": lambda: sd.derive_ml("exponential").theory,
    "map": partial(sd.derive_map, "exponential"),
    "posterior, conjugate": partial(sd.derive_posterior, "exponential"),
    "posterior, quadrature": by_quadrature,
    "maxent": partial(sd.derive_maxent, "positive", {"x": "m"}),
    "parzen": partial(sd.derive_parzen, "epanechnikov"),
    "vectors, ml": partial(sd.derive_ml, "multivariate_normal", known=["Sigma"]),
    "vectors, map": partial(sd.derive_map, "categorical"),
    "vectors, posterior": partial(sd.derive_posterior, "multivariate_normal", known=["mu"]),
    "vectors, maxent": partial(sd.derive_maxent, "real^l", MOMENTS),
}


# Errors in formulas


def formula_errors(e):
    """Each kind of error at each node, as (kind, formula)."""
    if not isinstance(e, sp.Expr) or e.has(sp.oo):
        return
    if e != 0:
        yield "sign", -e
        yield "1e-6", e * (1 + OFF)
    elif e.is_commutative:
        yield "1e-6", OFF
    yield from _inner_errors(e)


def _inner_errors(e):
    if e == N:
        yield "N - 1", N - 1
    if e.is_Add:
        for i, term in enumerate(e.args):
            rest = sp.Add(*e.args[:i], *e.args[i + 1 :])
            yield from (("dropped", rest), ("sign", rest - term))
    if e.is_Pow and e.exp == sp.S.Half:
        yield "other root", -e
    for i, arg in enumerate(e.args):
        errors = [("1e-6", arg * (1 + OFF))] if arg.is_Rational else _inner_errors(arg)
        for kind, wrong in errors:
            try:
                yield kind, e.func(*e.args[:i], wrong, *e.args[i + 1 :])
            except (TypeError, ValueError):  # such as a size that is no integer
                continue


def formulas(thing, path=()):
    """Each formula in a record, with the way to it."""
    if isinstance(thing, sp.Expr):
        yield path, thing
    elif dataclasses.is_dataclass(thing):
        for field in dataclasses.fields(thing):
            if field.name not in PROBLEM:
                yield from formulas(getattr(thing, field.name), (*path, field.name))
    elif isinstance(thing, Mapping | tuple):
        for key, each in thing.items() if isinstance(thing, Mapping) else enumerate(thing):
            yield from formulas(each, (*path, key))


def put(thing, path, e):
    if not path:
        return e
    key, rest = path[0], path[1:]
    if dataclasses.is_dataclass(thing):
        return dataclasses.replace(thing, **{key: put(getattr(thing, key), rest, e)})
    if isinstance(thing, Mapping):
        return {**thing, key: put(thing[key], rest, e)}
    return (*thing[:key], put(thing[key], rest, e), *thing[key + 1 :])


def differ(a, b, up_to_a_factor=False):
    """At seeded values of the symbols. A function that has no value counts as one more symbol."""
    both, rng, ratios = sp.Tuple(a, b), Random(0), []
    opaque = {f for f in both.atoms(sp.Function) if not type(f).__module__.startswith("sympy")}
    for _ in range(3):
        atoms = sorted(opaque | both.free_symbols, key=str)
        point = {s: sp.Float(rng.uniform(2, 3), 30) for s in atoms}
        p, q = (complex(e.xreplace(point)) for e in (a, b))
        ratios.append(p / q if q else np.inf if p else 1)
    return not np.allclose(ratios, ratios[0] if up_to_a_factor else 1, rtol=1e-12, atol=0)


def averaged(d, e):
    """With each sum or integral over two numbers, on both sides of the symbol for the mean of x."""
    x, gap = d.family.variable, sp.Symbol("gap")
    means = [s.symbol for s in d.record.statistics if (s.kind, s.term) == ("mean", x)]
    if d.record.method == "maxent":
        means = [c.mean for c in d.record.problem.each if c.feature == x]

    def mean(_, term):
        plain = {s: sp.Symbol(s.name) for s in term.free_symbols | {means[0]}}
        plain |= {each: each for each in term.atoms(Given)}
        return sum(term.xreplace(plain | {x: plain[means[0]] + h}) for h in (gap, -gap)) / 2

    return e.replace(Over, mean) if means else e


def copied(d, record=None, source=None):
    other = copy.copy(d)
    other.record, other.source = record or d.record, source or d.source
    return other


def record_mutants(d, place):
    """An error in a claim is carried into each line and result that has the same formula."""
    every = list(formulas(d.record))
    for path, e in every:
        own = path[2] if path[0] == "steps" else "results"
        if own != place or path[-1] in ("unknown", "symbol", "by", "height", "end", "of"):
            continue
        if path[-1] == "left" and not (e.is_Add or e.is_Mul):
            continue  # a name
        for kind, wrong in formula_errors(e):
            yield kind, partial(_record_mutant, d, place, every, path, e, wrong)


def _record_mutant(d, place, every, path, e, wrong):
    same = [p for p, other in every if other == e and p[-1] in (path[-1], "right")]
    same += [p for p, other in every if other == e and p[0] in ("results", "formulas")]
    record = d.record
    for each in same if place == "claims" and not e.is_Atom else [path]:
        record = put(record, each, wrong)
    mutant = copied(d, record)
    if place == "results":
        pairs = zip(answers(d), answers(mutant), strict=True)
        changed = any(a != b and differ(a, b) for a, b in pairs)
    else:
        step: Step = d.steps[path[1]]
        line: Line | None = step.lines[path[3]] if place == "lines" else None
        pair = averaged(d, e), averaged(d, wrong)
        changed = differ(*pair, bool(EQUATIONS & {*path}) or (line and line.right == 0 != e))
    return mutant, changed, f"{'.'.join(map(str, path))}: {e} → {wrong}"


def answers(d):
    found = (e for name in ANSWERS for _, e in formulas(getattr(d, name, None)))
    return [e.replace(lambda f: isinstance(f, AppliedUndef), _of_one_observation) for e in found]


def _of_one_observation(statistic):
    """A spread does not change with the sign."""
    return statistic.args[0] ** (2 if statistic.name in ("var", "cov") else 1)


# Errors in source


def node_errors(node):
    def parsed(text):
        return ast.parse(text, mode="eval").body

    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        other = ast.Add() if isinstance(node.op, ast.Sub) else ast.Sub()
        yield "sign", ast.BinOp(node.left, other, node.right)
        yield "dropped", node.left
        yield "dropped", ast.BinOp(ast.Constant(0), node.op, node.right)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        yield "sign", ast.UnaryOp(ast.USub(), node)
        yield "1e-6", parsed(f"1.000001*({ast.unparse(node)})")
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        yield "sign", node.operand
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield "1e-6", ast.Constant(node.value * 1.000001 or 1e-6)
    elif isinstance(node, ast.Name) and node.id == "N":
        yield "N - 1", parsed("N - 1")
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("sqrt", "hypot"):
        yield "other root", ast.UnaryOp(ast.USub(), node)


def source_mutants(d):
    right = outputs(d)
    for i, node in enumerate(ast.walk(ast.parse(d.source))):
        for kind, wrong in node_errors(node):
            yield kind, partial(_source_mutant, d, right, i, wrong)


def _source_mutant(d, right, i, wrong):
    tree = ast.parse(d.source)
    target = list(ast.walk(tree))[i]

    class Planter(ast.NodeTransformer):
        def visit(self, node):
            return wrong if node is target else self.generic_visit(node)

    mutant = copied(d, source=ast.unparse(Planter().visit(tree)))
    found = attempt(partial(outputs, mutant), SECONDS, [])
    same = len(found) == len(right) and all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-8, atol=0, equal_nan=True)
        for a, b in zip(found, right, strict=True)
    )
    line = d.source.splitlines()[target.lineno - 1].strip()
    return mutant, not same, f"{line[:60]}: {ast.unparse(target)} → {ast.unparse(wrong)}"


def outputs(d):
    """Every number that the module gives for seeded inputs; for an error, none."""
    found = []
    for call in calls(d):
        try:
            found.append(np.array(list(_numbers(call())), float))
        except Exception:  # a mutant may fail in any way
            found.append(np.array([]))
    return found


def _numbers(value):
    if isinstance(value, Mapping | tuple | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _numbers(each)
    else:
        yield from np.ravel(value)


def _array(value, domain):
    if domain.total:
        return np.array([1, value]) / (1 + value)
    return [value + 3, value + np.arange(2), value + np.eye(2)][len(domain.shape)]


def calls(d):
    """In ordinary units and in extreme ones, and at points in the support and beside its ends."""
    rng, method = np.random.default_rng(1), d.record.method
    params = {name: rng.uniform(1.2, 2) for name in d.family.symbols}
    params |= {name: rng.uniform(1.2, 2) for name in d.constants}
    data, points = 2 + rng.gamma(2, size=9), np.array([-3, -1, -1e-7, 0, 1e-7, 0.3, 1, 2.5, 40])
    if arrays := d.family.has_arrays:
        params = {name: _array(v, d.record.family.params[name]) for name, v in params.items()}
        data = points = rng.normal(size=(9, 2))
        if d.family.support.total:
            data = points = np.eye(2)[[0, 1, 1, 0, 1]]
    known = {name: params[name] for name in d.constants}

    def law(p):
        return (p.mean(), p.var()) if arrays else (p.logpdf(points), p.cdf(points))

    def summary(data):
        if method == "theory":
            return d.fit(data)
        if method == "parzen":
            return [law(d.fit(data - 3, h=h)) for h in (1, "silverman")], d.fit(data, h=1).var()
        if method == "maxent":
            fits = d.fit(data), d.fit(**known)
            return [(law(p), p.logpdf(points), p.entropy(), p.multipliers) for p in fits]
        fit = d.fit(
            data, **known, **({"right_censored": data > data[0]} if method == "censored" else {})
        )
        if method != "posterior":
            return fit.params, fit.cov, fit.loglik
        new, marginals = fit.predictive, [law(fit.marginal(name)) for name in fit.mean]
        return (
            fit.mean,
            fit.variance,
            fit.log_evidence,
            marginals,
            new.logpdf(points),
            new.mean(),
            new.var(),
        )

    yield from (partial(summary, data * unit) for unit in (1, 1e150))
    if method == "theory":
        yield lambda: d.module.fisher(**params)
        for name in ("covariance", "bias", "exact_bias"):
            yield lambda name=name: [getattr(d.module, name)(n, **params) for n in (2, 30)]
    elif method not in ("parzen", "maxent"):
        yield lambda: d.module.logpdf(points, **params)
        yield lambda: (d.module.loglik(data, **params), d.module.score(data, **params))


# The count


def chosen(d, place, count, seed):
    """Mutants that change an answer, with the kinds of error in turn."""
    rng, pools = Random(f"{seed} {place}"), {}
    for kind, make in source_mutants(d) if place == "source" else record_mutants(d, place):
        pools.setdefault(kind, []).append(make)
    turns = [
        (turn, rng.random(), make)
        for pool in pools.values()
        for turn, make in enumerate(rng.sample(pool, len(pool)))
    ]
    for *_, make in sorted(turns, key=lambda each: each[:2]):
        if not count:
            return
        mutant, changed, what = make()
        if changed:
            count -= 1
            yield mutant, what


def outcome(mutant):
    """Only `passed` and `late` are misses: after an exception nothing is written either."""
    try:
        found = attempt(lambda: mutant.verify(fail_fast=True), SECONDS, None)
    except Exception:
        return "raised"
    if found is None or found.ok:
        return "late" if found is None else "passed"
    return next(each.status for each in found.verdicts.values() if not each.ok)


def planted(d, place, count, seed=0):
    """The outcome of each mutant, and what was done to it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [(outcome(mutant), what) for mutant, what in chosen(d, place, count, seed)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="parts of names; all methods if there is none")
    parser.add_argument("--mutants", type=int, default=10, help="for each method and place")
    parser.add_argument("--places", nargs="+", default=PLACES, choices=PLACES)
    parser.add_argument("--seed", type=int, default=0, help="of the mutants")
    parser.add_argument("--seeds", type=int, default=100, help="for false alarms")
    args = parser.parse_args()
    print(f"| Method | {' | '.join(map(str.title, args.places))} | False alarms |")
    print("|---" * (len(args.places) + 2) + "|")
    notes, totals = [], Counter()
    for name, derive in METHODS.items():
        if args.methods and not any(part in name for part in args.methods):
            continue
        d, cells = derive(), []
        for place in args.places:
            found = planted(d, place, args.mutants, args.seed)
            missed = [f"{name}, {how}: {what}" for how, what in found if how in ("passed", "late")]
            cells.append(f"{len(found) - len(missed)}/{len(found)}")
            notes += missed
            totals.update(how for how, _ in found)
        runs = [d.verify(seed, fail_fast=True) for seed in range(args.seeds)]
        alarms = {seed: run for seed, run in enumerate(runs) if not run.ok}
        for seed, run in alarms.items():
            notes += [f"{name}, seed {seed}, {k}: {v}" for k, v in run.verdicts.items() if not v.ok]
        print(f"| {name} | {' | '.join(cells)} | {len(alarms)}/{len(runs)} |", flush=True)
    print("", ", ".join(f"{n} {how}" for how, n in totals.most_common()), *notes, sep="\n")


if __name__ == "__main__":
    main()
