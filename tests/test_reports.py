"""Every format shows the same page, with the right mathematics, and names as text."""

import base64
import re
import shutil
import subprocess
from functools import cache
from html.parser import HTMLParser

import pytest
import sympy as sp
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from rich.cells import cell_len
from sympy.parsing import sympy_parser
from typer.testing import CliRunner

import symdens as sd
from symdens.cli import app
from symdens.record.steps import Slope
from symdens.record.verdicts import Verdict, Verification
from symdens.report.latex import Latex
from symdens.report.text import Text

NAME = r'<b>*$x$* \end{a} %#&~^_`|"[l](u) -- Łódź ж 分布 😀'
REASON = r"<i>a_b</i> is 50% of $c$ \bad{ θ̂"
a, b, c = sp.symbols("a b c", positive=True)


@cache
def examples():
    odd = sd.Family(
        "速度*rate_*x1*x_1*exp(-速度*rate_*x1*x_1*время)",
        support="positive",
        variable="время",
        params=dict.fromkeys(("速度", "rate_", "x1", "x_1"), "positive"),
        name=NAME,
    )
    found = {
        "odd": sd.derive_ml(odd, known=["rate_", "x1", "x_1"]),
        "long": sd.derive_ml("beta_binomial"),
        "words": sd.derive_ml("weibull"),
        "entries": sd.derive_ml("dirichlet"),
        "map": sd.derive_map("poisson", "jeffreys"),
        "posterior": sd.derive_posterior("multivariate_normal"),
        "maxent": sd.derive_maxent("real", {"x": "mu", "(x - mu)^2": "v"}),
        "parzen": sd.derive_parzen("box"),
    }
    found["odd"]._verdicts = Verification(
        {1: Verdict("proved"), 2: Verdict("undecided", REASON)}, {"fit": Verdict("refuted", REASON)}
    )
    return found


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def from_text(text):
    text = text.translate(str.maketrans("−×", "-*")).replace("^", "**").replace("ln", "log")
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]", lambda m: f"**{'⁰¹²³⁴⁵⁶⁷⁸⁹'.index(m[0])} ", text)
    text = re.sub(r"(√|log )(\w)", r"\1(\2)", text).replace("√", " sqrt").replace("π", " pi")
    rules = (*sympy_parser.standard_transformations, sympy_parser.implicit_multiplication)
    return sp.parse_expr(text, {"a": a, "b": b, "c": c, "e": sp.E}, rules)


def from_latex(tex):
    tex = re.sub(r"\\(left|right|Bigl|Bigr|,)", "", tex).replace(r"\times", "*")
    group = r"\{([^{}]*)\}"
    while "{" in tex:
        tex = re.sub(rf"\\frac{group}{group}", r"((\1)/(\2))", tex)
        tex = re.sub(rf"(?<!frac)(?<!\}}){group}", r"(\1)", tex)
    return from_text(tex.replace("\\", " "))


@pytest.mark.parametrize("room", [1000, 6])
@pytest.mark.parametrize(("notation", "read"), [(Text, from_text), (Latex, from_latex)])
def test_a_printed_formula_has_the_value_of_the_expression(notation, read, room):
    point = {a: 1.3, b: 0.7, c: 2.9}
    for e in [
        (1 + a / b) ** (-a / 2 - c / 2) / sp.sqrt(2 * sp.pi * c),
        -(a / 2 + b / 2 + 1) * sp.log(c) - c * sp.log(2) / 2 - c * sp.log(sp.pi) / 2,
        (a - b - c**2) / (a * b + c + a**3) - 1 / (a + b),
        a * (-b - 1) * sp.exp(-((a - b) ** 2) / (2 * c)) / (3 * c**a),
        sp.sqrt(a**2 + 6 * a * b + c + 1) / sp.log(c) + (a**b) ** (1 / c) - sp.log(c) ** 2,
        sp.sqrt(2) * sp.sqrt(a) / 2 + sp.exp(a) / b - sp.Rational(3, 7),
    ]:
        shown = notation(sp.Symbol("x"), [], room)(e)
        assert float(read(shown).subs(point)) == pytest.approx(float(e.subs(point))), shown


def test_notation_is_a_textbooks():
    found = examples()
    assert "s\u0302cale = " in str(found["words"])
    assert r"\widehat{\mathrm{scale}} = " in found["words"].to_markdown()
    assert "𝛍_N = (N 𝐱̄ + κ₀ 𝛍₀)/(N + κ₀)" in str(found["posterior"])
    assert r"\frac{1}{\sqrt{2 \pi v}} \exp" in found["maxent"].to_markdown()
    assert r"\in (0, \infty)" in found["words"].to_markdown()
    assert "xᵢ^(αᵢ − 1)" in str(found["entries"])
    assert Text(c, [])(Slope(Slope(c, a), b)) == "∂²c/∂b∂a"


def test_names_that_would_look_alike_stay_apart():
    assert "x1 x_1" in str(examples()["odd"])
    assert "∏ⱼ p(kⱼ)" in str(sd.derive_ml(sd.families.poisson(variable="k")))


def test_text_fits_a_terminal():
    lines = [line for d in examples().values() for line in str(d).splitlines()]
    assert max(map(cell_len, lines)) <= 96
    assert any(line.startswith(" " * 9 + "− ") for line in lines)


def test_githubs_mathematics_is_out_of_markdowns_reach():
    for d in examples().values():
        page = d.to_markdown()
        words = re.sub(r"```math\n.*?\n```|\$`[^`]+`\$", "", page, flags=re.DOTALL)
        assert not set(words) & set("$\\") and r"\operatorname" not in page
    assert r"\begin{aligned}" in examples()["long"].to_markdown()


def test_jupyter_gets_plain_dollars():
    page = examples()["map"]._repr_markdown_()
    assert "$$\n" in page and "$`" not in page and "```" not in page


def test_names_and_reasons_stay_text():
    d = examples()["odd"]
    assert NAME in str(d) and REASON in str(d)
    markdown = [MarkdownIt().render(page) for page in (d.to_markdown(), d._repr_markdown_())]
    for page in map(Parsed, [d.to_html(), *markdown]):
        text = "".join(page.texts)
        assert NAME in text and text.count(REASON) == 2
        assert not {"a", "b", "i"} & {tag for tag, _ in page.tags}
    assert not any("$x$" in text for page in markdown for text in Parsed(page).texts)


def test_every_format_says_how_far_it_is_verified():
    fresh, failed = sd.derive_ml("exponential"), examples()["odd"]

    def pages(d):
        return str(d), d.to_markdown(), d._repr_markdown_(), d.to_latex(), d.to_html()

    assert all("Not verified" in page for page in pages(fresh))
    assert all("failed: step 2 is undecided, fit is refuted" in page for page in pages(failed))
    fresh.verify()
    assert all("Verified: " in page and "Not verified" not in page for page in pages(fresh))


def test_html_is_typeset_and_needs_nothing_else():
    for d in examples().values():
        page = Parsed(html := d.to_html())
        assert "math-core-error" not in html and "url(" not in html
        assert not any(tag == "script" or "href" in at for tag, at in page.tags)
        assert all(at["src"].startswith("data:image/") for _, at in page.tags if "src" in at)
        assert d.source.strip() in "".join(page.texts)
    assert '<mrow class="bar"><mi>x</mi></mrow>' in examples()["map"].to_html()


def test_figures_are_embedded_the_same_each_time(monkeypatch):
    def figures(data, constants):
        figure = Figure((3, 2))
        figure.subplots().plot(data)
        return [(f"<{constants['k']}>", figure)]

    d = examples()["map"]
    monkeypatch.setattr("symdens.api.pictures.figures", lambda _, *given: figures(*given))
    html = d.to_html([1, 3, 2], k="b")
    (image,) = (attrs for tag, attrs in Parsed(html).tags if tag == "img")
    assert image["alt"] == "<b>" and 1000 < len(base64.b64decode(image["src"].split(",")[1])) < 30e3
    assert html == d.to_html([1, 3, 2], k="b") != d.to_html([1, 2, 3], k="b")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_stays_on_the_page(tmp_path):
    bodies = "".join(d.to_latex(standalone=False) for d in examples().values())
    narrow = rf"\newgeometry{{textwidth=110mm}}{bodies}\end{{document}}"
    whole = examples()["odd"].to_latex().replace(r"\end{document}", narrow)
    (tmp_path / "page.tex").write_text(whole, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    log = (tmp_path / "page.log").read_text(encoding="latin-1")
    assert done.returncode == 0, log[-800:]
    assert r"Overfull \hbox" not in log and "Missing character" not in log


@pytest.mark.parametrize(("form", "start"), [("latex", r"\documentclass"), ("html", "<!DOCTYPE")])
def test_the_command_line_prints_a_whole_file(form, start):
    done = CliRunner().invoke(app, ["derive", "ml", "exponential", "--format", form])
    assert done.exit_code == 0 and done.stdout.startswith(start) and "Verified: " in done.stdout
