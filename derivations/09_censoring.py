"""Lifetimes that outlast the study.

A censored observation adds time but no event, so the exponential rate is events over total time.
"""

import symdens as sd


def work(book):
    yield book.shipped(rate := sd.derive_ml("exponential", censored=True))
    yield book.claim(rate, "lambda", "sum(event)/sum(x)")
    yield book.claim(rate, "lambda", "sum(event)/sum(event*x)", holds=False)
