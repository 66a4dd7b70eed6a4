"""No closed form: gamma and Weibull.

One unknown is eliminated, and one equation is left. The gamma family has sufficient statistics, so
its data are read once; Weibull's equation needs the data at every iteration.
"""

import symdens as sd


def work(book):
    yield book.shipped(sd.derive_ml("gamma"))
    yield book.shipped(weibull := sd.derive_ml(sd.families.weibull(shape="k", scale="lambda")))
    fit = weibull.fit(weibull.module.rvs(80, 0, k=1.6, lambda_=10))
    yield book.figure(
        "A Weibull fit to 80 draws, and the contours of its likelihood",
        lambda figure: fit.plot(["density", "qq", "contour"], figure),
        width=10,
    )
