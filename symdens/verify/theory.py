"""Hold the theory of an estimator against quadrature of the density, and against simulation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from math import nan
from types import ModuleType
from typing import Any

from sympy import Expr

from ..algebra.evaluate import Undefined
from ..algebra.proof import is_zero
from ..model.formula import adopt
from ..model.space import Member, members
from ..model.vocabulary import named
from ..record.steps import Asymptotic, Claim, N
from ..record.theory import Key, Theory
from ..record.verdicts import Reference, Verdict, weakest
from ..runtime import ModelError, NoSolutionError, SymdensError
from . import replicates
from .cases import floats, rounded_member, scattered
from .claims import REDUCED, no_result
from .code import near
from .cumulants import Cumulants
from .lines import Reader
from .notation import TheoryReader
from .oracle import AGREEMENT, NOT_REAL, Oracle, or_text
from .steps import Judge
from .whole import Checker

SIZE = 7  # the N at which formulas are compared; no expansion is at stake there
NUMERICAL = 1e-7
UNSETTLED = Verdict("undecided", "No integral could be computed to 30 digits.")


def key_of(record: Theory, name: str) -> Key:
    """The result of this name, if the family has it."""
    kind, *by = str(name).split(".")
    unknowns = {unknown.name: unknown for unknown in record.unknowns}
    spelled = ".".join([kind, *(str(named(each, unknowns) or each) for each in by)])
    single = [key for key in record.keys.values() if key[0] == name] if len(unknowns) == 1 else []
    if (key := record.keys.get(spelled, *single)) is None:
        raise no_result(name, record.keys)
    if reason := record.why_not(key):
        raise ModelError(f"{reason}, so there is no {spelled}.")
    return key


class TheoryVerifier(Checker):
    """`estimator` is the module whose fits the theory is about."""

    record: Theory

    def __init__(self, record: Theory, module: ModuleType, estimator: ModuleType, seed: int = 0):
        super().__init__(record, module, seed)
        self.estimator, self._made = estimator, list[Cumulants]()
        typical, wide = (members(record.family, seed, each) for each in (False, True))
        self._members = chain(islice(typical, 2), islice(wide, 2), islice(typical, 4))

    def truths(self) -> Iterator[Cumulants]:
        yield from self._made
        for member in self._members:
            self._made.append(Cumulants(self.record, member, self.estimator))
            yield self._made[-1]

    def _against(self, truth: Cumulants, key: Key, claimed: Any, digits: float = 0) -> Verdict:
        """With `digits`, the claim is a float that has to be right to that share."""
        if (found := truth.result(key, SIZE)) is None:
            return UNSETTLED
        actual, error, size = found
        if abs(claimed - actual) > max((digits or 1e-20) * size, 1e6 * error):
            given = truth.member | ({} if key[0] == "fisher" else {N: SIZE})
            return truth.oracle.refuted((), given, claimed, actual)
        return (
            Verdict("checked")
            if abs(claimed - actual) <= (digits or AGREEMENT) * size
            else UNSETTLED
        )

    def judged(self, key: Key, e: Expr, wanted: int = 1) -> Verdict:
        """A formula, at members whose integrals settle."""
        if key[0] == "exact_bias":
            return self._exact(key, e)
        agreed = 0
        for truth in self.truths():
            try:
                claimed = truth.oracle(e, truth.oracle.exact(truth.member | {N: SIZE}))
            except Undefined:
                return truth.oracle.refuted((), truth.member, NOT_REAL, "one")
            if (verdict := self._against(truth, key, claimed)).status == "refuted":
                return verdict
            if (agreed := agreed + verdict.ok) == wanted:
                return verdict
        return UNSETTLED

    def _exact(self, key: Key, e: Expr) -> Verdict:
        """By simulation of small samples; and its term in 1/N by quadrature, if there is one."""
        truth = next(self.truths())
        verdicts = [replicates.exact_bias(self.record, key[1][0], e, self.estimator, self.seed)]
        if "bias" not in self.record.absent:
            large = truth.oracle.c.mpf(10) ** 32
            leading = truth.oracle(e, truth.oracle.exact(truth.member | {N: large})) * large / SIZE
            verdicts.append(self._against(truth, ("bias", key[1]), leading, 1e-25))
        return weakest(verdicts)

    def claim(self, claim: Claim) -> Verdict:
        truth = next(self.truths())
        if not isinstance(claim, Asymptotic):
            return truth.weighed.normalised()
        kind, _, unknown = claim.name.partition(".")
        if kind == "score":
            return truth.score(self.record.family.symbols[unknown], claim.value)
        return self.judged(self.record.keys[claim.name], claim.value)

    def reader(self) -> Reader:
        record = self.record
        return TheoryReader(
            record, Judge(record, Oracle(record.family), scattered(record, 5, self.seed))
        )

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        record = self.record
        kinds = {kind for kind, by in record.keys.values() if not record.why_not((kind, by))}
        found = {kind: partial(self._code, kind) for kind in _CALLS if kind in kinds}
        simulated = partial(replicates.asymptotics, record, self.module, self.estimator, self.seed)
        return {**found, "simulation": simulated} if "fisher" in kinds else dict(found)

    def _code(self, kind: str) -> Verdict:
        record, verdict = self.record, UNSETTLED
        for truth in self.truths():
            sizes = () if kind == "fisher" else (SIZE,)
            try:
                got = getattr(self.module, kind)(*sizes, **floats(truth.member))
            except SymdensError:
                continue
            verdicts = []
            for key in self._keys(kind):
                places = tuple(map(record.unknowns.index, key[1]))
                value = got[key[1][0].name] if isinstance(got, dict) else got[places]
                verdicts.append(self._against(truth, key, value, NUMERICAL))
            verdicts += self._few(truth) if kind == "exact_bias" else []
            verdicts += self._corrected(truth.member, kind) if kind.endswith("bias") else []
            if (verdict := weakest(verdicts)).status != "undecided":
                break
        return verdict

    def _few(self, truth: Cumulants) -> Iterator[Verdict]:
        """An exact bias holds from the least N at which it exists."""
        for n in range(1, SIZE):
            right = {key[1][0].name: truth.result(key, n) for key in self._keys("exact_bias")}
            if all(right.values()):
                try:
                    got = self.module.exact_bias(n, **floats(truth.member))
                except SymdensError:
                    got = dict.fromkeys(right, nan)
                for name, found in right.items():
                    if found and not abs(got[name] - found[0]) <= NUMERICAL * found[2]:
                        at = truth.member | {N: n}
                        yield truth.oracle.refuted((), at, got[name], found[0])

    def _corrected(self, member: Member, kind: str) -> Iterator[Verdict]:
        """`corrected` takes from a fit the term in 1/N, or else the exact bias."""
        record = self.record
        first = "exact_bias" if "bias" in record.absent else "bias"
        if kind != first or len(self._keys(kind)) < len(record.unknowns):
            return
        known = floats({symbol: member[symbol] for symbol in record.known})
        with suppress(NoSolutionError):
            fit = self.estimator.fit(self.estimator.rvs(200, self.seed, **floats(member)), **known)
            if fit.status != "boundary":
                bias = getattr(self.module, kind)(fit.n, **fit.params, **known)
                for name, got in self.module.corrected(fit).items():
                    want = fit.params[name] - bias[name]
                    yield near(f"the corrected {name}", member, got, want, 1e-12)

    def _keys(self, kind: str) -> list[Key]:
        keys = self.record.keys.values()
        return [key for key in keys if key[0] == kind and not self.record.why_not(key)]

    @cached_property
    def references(self) -> list[Reference]:
        kinds = [kind for kind in _CALLS if self._keys(kind)]
        for truth in self.truths():
            found = {kind: [truth.result(key, SIZE) for key in self._keys(kind)] for kind in kinds}
            if all(each and each[1] < 1e-12 * each[2] for row in found.values() for each in row):
                values = {
                    kind: [float(e[0]) if abs(e[0]) > 1e-25 * e[2] else 0.0 for e in row if e]
                    for kind, row in found.items()
                }
                calls = {kind: (_CALLS[kind], values[kind]) for kind in kinds}
                return [Reference((), (), floats(truth.member), (), (), {}, calls=calls)]
        return []


_CALLS = {
    "fisher": "fisher(**PARAMS).ravel()",
    "covariance": f"covariance({SIZE}, **PARAMS).ravel()",
    "bias": f"bias({SIZE}, **PARAMS).values()",
    "exact_bias": f"exact_bias({SIZE}, **PARAMS).values()",
}


def read(record: Theory, claim: object) -> Expr:
    return adopt(claim, {**record.family.names, "N": N})


def check(
    record: Theory, module: ModuleType, estimator: ModuleType, name: str, claim: object
) -> Verdict:
    """Compare the claim with the derived formula at many members, and with quadrature at a few."""
    key, e = key_of(record, name), read(record, claim)
    verifier, derived = TheoryVerifier(record, module, estimator), record.formulas.get(key)
    if derived is None:
        verdict = verifier.judged(key, e, 3)
        return Verdict("checked", "It agrees to 30 digits with quadrature.") if verdict else verdict
    if not (sound := verifier.judged(key, derived)):
        return Verdict("undecided", f"The derived formula itself is {sound}")
    oracle, family = next(verifier.truths()).oracle, record.family
    points: list[Member] = [rounded_member(record, family.symbols.values())]
    points += [*islice(members(family, 1), 4), *islice(members(family, 1, wide=True), 12)]
    for member, n in zip(points, (10, 5, 100, *range(4, 18)), strict=True):
        member = member | ({} if key[0] == "fisher" and not e.has(N) else {N: n})
        point = oracle.exact(member)
        if key[0] == "exact_bias" and not all(oracle(need, point) > 0 for need in record.needs):
            continue
        actual = oracle(derived, point)
        if not oracle.agree(claimed := or_text(oracle, e, point), actual, 1e-40):
            return oracle.refuted((), member, claimed, actual)
    if is_zero(e - derived):
        return REDUCED
    return Verdict("checked", "It agrees to 30 digits with the derived formula.")
