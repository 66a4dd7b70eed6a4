"""Maximum entropy with a variance, and a loaded die.

A mean and a variance give the Gaussian. Jaynes's die has no formula, so its dual is minimised.
"""

import symdens as sd


def work(book):
    yield book.shipped(sd.derive_maxent("real", {"x": "mu", "(x - mu)^2": "v"}, name="variance"))
    yield book.shipped(die := sd.derive_maxent("1..6", {"x": 4.5}, name="die"))
    yield book.figure("The die whose mean is 4.5", lambda figure: die.plot(ax=figure), width=4)
