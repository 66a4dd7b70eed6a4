"""Verify a Parzen derivation and its generated code."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import sympy as sp

from ...record.steps import Asymptotic, Claim, Normalised, Positive
from ...record.verdicts import Reference, Verdict, weakest
from ...record.windows import Smoothing
from ..lines import Reader
from ..oracle import AGREEMENT
from ..whole import Checker
from . import code, simulation
from .lines import ParzenReader
from .truth import NUMERICAL, TERMS, Truth, nonnegative, within


class ParzenVerifier(Checker):
    record: Smoothing

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.record, self.module)

    def claim(self, claim: Claim) -> Verdict:
        truth = self.truth
        if isinstance(claim, Normalised):
            mass = truth.mean(sp.S.One)
            return within("the mass", 1, mass, AGREEMENT)
        if isinstance(claim, Positive):
            return nonnegative(self.record.family, truth)
        if not (isinstance(claim, Asymptotic) and claim.name in TERMS):
            return Verdict("undecided", f"No check of a Parzen derivation judges {claim}.")
        digits = NUMERICAL if claim.value.is_Float else AGREEMENT
        return truth.judged(claim.name, claim.value, self.seed, digits)

    def reader(self) -> Reader:
        return ParzenReader(self.record, lambda: self.truth, self.seed)

    @cached_property
    def references(self) -> list[Reference]:
        return [code.reference(self.truth, self.seed)]

    def checks(self) -> dict[str, Callable[[], Verdict]]:
        module, seed = self.module, self.seed
        return {
            "constants": lambda: weakest(code.constants(self.truth, module)),
            "logpdf": lambda: weakest(code.logpdf(module, self.references[0])),
            "pdf": lambda: weakest(code.pdf(self.truth, module, seed)),
            "cdf": lambda: weakest(code.cdf(self.truth, module, seed)),
            "simulation": lambda: weakest(simulation.errors(self.truth, module, seed)),
        }
