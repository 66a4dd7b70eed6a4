"""Files as people save them, and the fit command on them, against numbers known by hand."""

import datetime
import io
import json
from functools import cache

import numpy as np
import openpyxl
import pytest
from pytest import approx
from scipy import stats
from typer.testing import CliRunner

import symdens as sd
from symdens.cli import app
from symdens.cli.tables import data, sources
from symdens.cli.tables.sources import Dialect

X = [1.72, 68.5, 1234.5, 3.0]
CLEAN = "desk,Größe\na,1.72\nb,68.5\na,1234.5\nb,3\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TABLE = "g,x,w,seen\na,1,2,yes\nb,4,1,no\na,3,1,yes\nb,8,3,yes\n"
ml = cache(sd.derive_ml)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sd, "derive_ml", lambda f, k, c: ml(f, tuple(k), c), raising=False)


def save(content):
    with open("f", "wb") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
    return "f"


def read(content, *columns, omit=False, **dialect):
    return data.read(save(content), columns, {}, Dialect(**dialect), omit)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def run(content, options, *more):
    return CliRunner().invoke(
        app, ["fit", save(content), *options.split(), *more], catch_exceptions=False
    )


def fitted(content, options, *more):
    result = run(content, options, *more, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


SAME = {
    "clean": CLEAN,
    "semicolons": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf16": GERMAN.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": GERMAN.encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Sizes, in March 2024\nby the desk\n\n" + CLEAN,
    "padded title": "sep=;\nSizes;\n;\n" + GERMAN + ";\n",
    "empty rows": CLEAN.replace("\n", "\n\n"),
    "comments": "# made 2024\n" + CLEAN.replace("b,3", "# checked\nb,3"),
    "no header": CLEAN.partition("\n")[2],
    "one column": "1.72\n68.5\n1234.5\n3",
    "one column of commas": "Größe\n1,72\n68,5\n1234,5\n3,0",
    "ragged commas": "1,72\n68,5\n1234,5\n3",
    "thousands": 'x\n1.72\n68.5\n"1,234.5"\n3',
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "currency": 'x\n$1.72\n$68.50\n"$1,234.50"\n$3',
    "percent": "x\n172%\n6850%\n123450%\n300 %",
    "index": ",x\n0,1.72\n1,68.5\n2,1234.5\n3,3",
    "savetxt": "# name x\na 1.72e0\nb 6.85e+01\nc 1234.5\nd 3",
    "quotes": 'n,x\n"a;b\nc",1.72\n"d,e", "68.5"\nf,1234.5\ng,3',
    "unnamed": ",0\n0,1.72\n1,68.5\n2,1234.5\n3,3",
    "spaces and commas": GERMAN.replace(";", " "),
    "one line": "1.72 68.5 1234.5 3\n",
    "xlsx": workbook(
        notes=[["Read me"]], sizes=[["Sizes"], [], ["d", "x"], *(["a", v] for v in X)]
    ),
    "xlsx text": workbook(sizes=[["1,72"], [68.5], ["1.234,5"], [3]]),
    "npy": npy(X),
    "npy records": npy(np.array([("a", v) for v in X], "U1,>f8")),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_numbers(form):
    assert read(SAME[form]).x.tolist() == approx(X, rel=1e-15)


@pytest.mark.parametrize("name", ["Größe", "GROSSE", "gro\u0308ße ", "2"])
@pytest.mark.parametrize("form", ["clean", "windows", "utf16"])
def test_a_column_is_found_whatever_its_case_and_accents(form, name):
    assert read(SAME[form], name).x.tolist() == X


@pytest.mark.parametrize(
    ("content", "words", "option", "expected"),
    [
        ("x\n1,234\n2,500", "1.234 or 1234. Pass --decimal", {"decimal": "."}, [1234, 2500]),
        ("x\n1,234\n2,500", "Row 2 ", {"decimal": ","}, [1.234, 2.5]),
        ("g;x\na;1.234\nb;2.500", "--decimal", {"decimal": ","}, [1234, 2500]),
        ("x\n987\n1.234", "Row 3 .*--decimal", {"decimal": ","}, [987, 1234]),
        ("1,72\n1,68", "one number or several", {"decimal": ","}, [1.72, 1.68]),
        ("Height, m\n1,72\n1,68", "one number or several", {"decimal": ","}, [1.72, 1.68]),
        ("a 1,5\nb 2,5", "--delimiter space", {"delimiter": "space"}, [1.5, 2.5]),
        ("g,2024\na,1\nb,2", "--header 1", {"header": 1}, [1, 2]),
        ("1 234\n2 000", "one number or several", {"delimiter": "none"}, [1234, 2000]),
        ("g,x\na,1\nb,2\nTotal,3", "--skip 4", {"skip": (range(4, 5),)}, [1, 2]),
        ("g,x\nyear,2024\ng,x\na,1\nb,2", "--header 3", {"header": 3}, [1, 2]),
        ("x\n1\n2".encode("utf-16-be"), "--encoding", {"encoding": "utf-16-be"}, [1, 2]),
        (workbook(a=[[1], [2]], b=[[3], [4]]), "--sheet", {"sheet": "B"}, [3, 4]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_doubt_names_the_option_that_settles_it(content, words, option, expected):
    with pytest.raises(sd.DataError, match=words):
        read(content)
    assert read(content, **option).x.tolist() == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Title\n\nx\n1\n\n2x\n3", "Row 6 of f, column 'x', is '2x'"),
        ("x\nabout 1.5\n2\n3", "Row 2 "),
        ("x\nabout 15\n2\n3", "Row 2 "),
        ("1.5x\n2\n3", "Row 1 "),
        ("g,x\na,lost\nb,2\nc,3", "Row 2 "),
        ("g,x\na,NA\nb,2\nc,3", "Row 2 .* no value.*--omit-missing"),
        ("x\n1\n1_000\n2", "Row 3 "),
        ("x\n1\n5%\n2", "one unit"),
        ("x\n$1\n€2", "one unit"),
        ("x\n5 kg\n300 g", "Row 2 .* 2 cells"),
        ("x\n1,72 m\n1,68 m", "Row 2 .* 2 cells"),
        ("g;x\na;1,5\nb;2.5", "Row 3 .*decimal mark"),
        ("g,x\na,1\nb,2,5\nc,3", "Row 3 .* 3 cells"),
        ('g,x\na,1\n"b,2\nc,3', "Row 3 .*quotation"),
        ("x,y\n1,2\n3,4", "--column: 'x', 'y'"),
        ("", "empty"),
        ("g,x\n", "no numbers"),
        (b"PK\x03\x04 torn", "workbook"),
        (workbook(s=[[], ["x"], [1], ["#DIV/0!"], [2]]), "Row 4 .*#DIV/0!"),
        (workbook(s=[["x"], [1], [datetime.date(2024, 5, 1)], [2]]), "Row 3 .*2024-05-01"),
        (npy(np.array([1, None])), "no array of numbers"),
        (npy([1j]), "complex"),
        (npy(X)[:-3], "no array of numbers"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_nothing_is_dropped_or_misread_in_silence(content, words):
    with pytest.raises(sd.DataError, match=words):
        read(content)


def test_the_name_of_a_column_finds_the_header():
    assert read("Year,2024\n\ng,x\na,1\nb,2", "x").x.tolist() == [1, 2]
    assert read("g,2023,2024\na,1,2\nb,3,4", "2024").x.tolist() == [2, 4]


def test_it_says_what_it_read_and_what_it_passed_over():
    notes = " ".join(read("Sizes\ng;x\na;1,5\n\nb;\nc;2\n", omit=True).notes)
    words = ["semicolons", "decimal commas", "header in row 2", "'Sizes'", "over: 4", "value: 5"]
    assert [word for word in words if word not in notes] == []
    assert "Row 5 is the sum" in read("1\n2\n3\n4\n10").notes[-1]


@pytest.mark.parametrize(
    ("home", "limit", "form"),
    [
        (data, "MOST_BYTES", "clean"),
        (sources, "MOST_ROWS", "clean"),
        (sources, "MOST_BYTES", "xlsx"),
        (sources, "MOST_CELLS", "xlsx"),
    ],
)
def test_input_past_a_limit_is_refused(home, limit, form, monkeypatch):
    monkeypatch.setattr(home, limit, 3)
    with pytest.raises(sd.DataError, match="the limit"):
        read(SAME[form])


def test_a_long_array_stays_on_disk_and_its_gaps_are_counted(monkeypatch):
    monkeypatch.setattr("symdens.runtime.chunks.CHUNK", 4)
    content = npy([1, 2, 3, 4, 5, np.nan, 6.0])
    assert isinstance(read(content).x, np.memmap)
    assert (
        "Row 6 of f is missing (NaN). Fill it in, or pass --omit"
        in run(content, "--family exponential").stderr
    )
    found = fitted(content, "--family exponential --omit-missing")
    assert (found["params"]["lambda"], found["omitted"]) == (approx(6 / 21), 1)
    assert fitted(content, "--family exponential --family normal --omit-missing")["omitted"] == 1
    found = fitted(content, "--support positive --constraint x --omit-missing")
    assert (found["mean"], found["n"], found["omitted"]) == (approx(21 / 6), 6, 1)


@pytest.mark.parametrize("form", ["semicolons", "xlsx", "npy"])
def test_standard_input_gives_the_textbook_fit(form):
    options = ["fit", "-", "--family", "normal", "--json"]
    result = CliRunner().invoke(app, options, input=SAME[form])
    found, law = json.loads(result.stdout), stats.norm(np.mean(X), np.std(X))
    assert found["params"] == approx({"mu": np.mean(X), "sigma": np.std(X)})
    assert found["stderr"]["mu"] == approx(np.std(X) / 2) and found["status"] == "global"
    assert found["loglik"] == approx(law.logpdf(X).sum()) and "standard input" in result.stderr


@pytest.mark.parametrize(
    ("options", "params"),
    [
        ("--family exponential --weights w", {"lambda": 7 / 33}),
        ("--family exponential --event seen", {"lambda": 3 / 16}),
        ("--family exponential --right-censored seen", {"lambda": 1 / 16}),
        ("--family exponential --truncated-below 0.5", {"lambda": 4 / 14}),
        ("--family normal --known sigma=2", {"mu": 4}),
        ("--family r*exp(-r*x) --support positive --param r:positive", {"r": 1 / 4}),
        ("--family poisson --method posterior --known alpha_0=2 --known beta_0=2", {"lambda": 3}),
        ("--family poisson --method map --prior lambda=gamma(alpha=3,beta=2)", {"lambda": 3}),
        ("--family poisson --prior jeffreys", {"lambda": 16.5 / 4}),
        ("--support positive --constraint x", {"lambda": 1 / 4}),
        ("--kernel box --bandwidth 2", {"h": 2}),
        ("--family poisson --family geometric --family normal", {"lambda": 4}),
    ],
)
def test_each_method_gives_the_estimate_known_by_hand(options, params):
    found = fitted(TABLE, f"--column x {options}")
    assert found["params"] == approx(params) and {"stderr", "loglik", "status"} < set(found)
    assert f"{next(iter(params.values())):.6g}" in run(TABLE, f"--column x {options}").stdout


def test_intervals_and_late_entry_are_columns():
    found = fitted(
        "x,end,from\n1,2,\n3,,1\n", "--family exponential --interval-end end --truncated-below from"
    )
    rate = found["params"]["lambda"]  # the likelihood is (e^−λ − e^−2λ)·λe^−2λ
    assert 1 / rate + 1 / np.expm1(rate) == approx(3)


def test_several_columns_are_vectors():
    found = fitted(TABLE, "--family multivariate_normal --column x --column w")
    assert found["params"]["Sigma"] == approx(np.cov([[1, 4, 3, 8], [2, 1, 1, 3]], bias=True))


def test_groups_are_fitted_apart_and_one_may_fail():
    found = fitted(TABLE + "c,5,1,no\n", "--family normal --column x --by g")
    assert found["params"] == {
        "a": {"mu": 2, "sigma": 1}, "b": {"mu": 6, "sigma": 2}, "c": {"mu": None, "sigma": None}
    }  # fmt: skip
    assert found["status"]["c"] == "no_maximum"
    found = fitted(TABLE, "--family poisson --prior flat --column x --by g")
    assert found["params"] == {"a": {"lambda": 2.5}, "b": {"lambda": 6.5}}


@pytest.mark.parametrize(
    "options",
    [
        "--family exponential",
        "--family exponential --by g",
        "--family poisson --prior flat --by g",
        "--family exponential --family poisson",
        "--family normal --weights x",
    ],
)
def test_the_librarys_complaint_names_the_row_in_the_file(options):
    result = run("Title\ng,x\nb,1\n\na,\nb,2\na,-3\n", f"{options} --column x --omit-missing")
    assert result.exit_code == 2 and "ow 7 of f, column 'x', is -3" in result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--column ex", "no column 'ex'"),
        ("--family normal --kernel box", "takes no --family"),
        ("--family poisson --method posterior", "--known alpha_0=VALUE"),
        ("--family normal --known sigma", "NAME=VALUE"),
        ("--family normal --known weights=1", "NAME=VALUE"),
        ("--family normal --event g", "Row 2 of f, column 'g', is 'a'"),
        ("--family normal --column w", "one --column"),
        ("--prior flat", "one --family"),
        ("--constraint x", "--support"),
        ("--plot f.csv", ".png"),
        ("--report absent/f.md", "no folder"),
        ("--skip 3-2", "--skip takes"),
        ("--level 95", "0.95"),
    ],
)
def test_a_mistake_in_the_options_gets_a_message(options, words):
    result = run(TABLE, f"--column x {options}")
    assert (result.exit_code, result.stdout) == (2, "") and words in result.stderr


def test_a_weighted_posterior_has_a_report(tmp_path):
    result = run(TABLE, "--column x --weights w --family poisson --prior flat --report r.html")
    assert result.exit_code == 0 and "4.85714" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_users_text_stays_text(tmp_path):
    label = "<b>[red]$\\x$```\x1b[2J"
    content, options = f"g,x\n{label},1\n{label},2\n", "--family exponential --by g --report"
    result = run(content, options, "r.html", "--plot", "p.svg")
    assert "<b>[red]" in result.stdout and "\x1b" not in result.output
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;[red]" in page and "<b>" not in page and "<img" in page and "proved" in page
    assert "<svg" in (tmp_path / "p.svg").read_text(encoding="utf-8")
    for suffix, words in {
        "md": "````text",
        "tex": r"\$\textbackslash{}x\$",
        "txt": "0.666667",
    }.items():
        assert run(content, options, f"r.{suffix}").exit_code == 0
        assert words in (tmp_path / f"r.{suffix}").read_text(encoding="utf-8")
    assert (tmp_path / "r.tex").read_bytes().isascii()  # the table has a ±
