"""Conjugate priors.

Only the first two columns are given. Each prior is built from its likelihood, and the catalogue
recognises the rest. The index 0 marks the prior's parameters, and N the posterior's.
"""

import symdens as sd

UNKNOWNS = [
    ("bernoulli", "p"),
    ("binomial", "p"),
    ("geometric", "p"),
    ("poisson", "lambda"),
    ("exponential", "lambda"),
    ("gamma", "beta"),
    ("normal", "mu"),
    ("normal", "sigma"),
    ("lognormal", "mu"),
    ("rayleigh", "sigma"),
    ("weibull", "scale"),
    ("pareto", "alpha"),
    ("multinomial", "p"),
    ("multivariate_normal", "Sigma"),
]


def work(book):
    rows = [("Likelihood", "Unknown", "Posterior", "Update", "Predictive")]
    for family, unknown in UNKNOWNS:
        d = sd.derive_posterior(family, {unknown: "conjugate"})
        laws = {
            key: f"{book.math(d, law.of)} ∼ {law.family}" for key, law in d.distributions.items()
        }
        symbols = {symbol.name: symbol for symbol in d.record.updates}
        updates = (book.math(d, symbols[name], e) for name, e in d.updates.items())
        given = family, book.math(d, d.family.symbols[unknown])
        rows.append((*given, laws["posterior"], ", ".join(updates), laws.get("predictive", "")))
    yield book.table(*rows)
