"""A page as a LaTeX document, in ASCII."""

from __future__ import annotations

import re
import unicodedata

from .latex import COMMANDS, Latex
from .notation import Formula
from .pages import Page, Sentence, written

ROOM = 60
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,margin=25mm]{geometry}
\ifdefined\Umathcode\usepackage{fontspec}\else\usepackage[T1]{fontenc}\usepackage{lmodern}\fi
\usepackage{amsmath,amssymb,graphicx}
\begin{document}
"""
_MACROS = r"""% Needs amsmath, amssymb and graphicx, and under pdflatex the T1 font encoding.
% A character by its code point, which is shown in a frame if the font lacks it.
\providecommand{\sdmissing}[1]{{\fboxsep=1pt\fbox{\normalfont\tiny U+#1}}}
\providecommand{\sdchar}[1]{\ifdefined\Umathcode
  \iffontchar\font"#1 \char"#1 \else\sdmissing{#1}\fi\else\sdmissing{#1}\fi\allowbreak}
% A piece of a formula. A line may end after it, and it shrinks if it is wider than one.
\providecommand{\sdpiece}[2][\displaystyle]{\leavevmode{\sbox0{$#1#2$}%
  \ifdim\wd0>.9\linewidth\resizebox{.9\linewidth}{!}{\usebox0}\else\usebox0\fi}\allowbreak}
\providecommand{\sdformula}[1]{\par\nopagebreak[2]\smallskip
  {\leftskip=1.5em\hangindent=2em\lineskiplimit=4pt\lineskip=5pt\noindent#1\par}\smallskip}
\providecommand{\sdverdict}[1]{{\unskip\nobreak\hfill\penalty50\quad\hbox{}\nobreak\hfill
  \textsf{\small#1}}}
"""
_SPECIAL = {char: rf"\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}", "[": "{[}", "]": "{]}",
}  # fmt: skip
_LETTERS = {
    "ß": r"\ss", "ø": r"\o", "Ø": r"\O", "ł": r"\l", "Ł": r"\L", "æ": r"\ae", "Æ": r"\AE",
    "œ": r"\oe", "Œ": r"\OE", "ı": r"\i", "đ": r"\dj", "Đ": r"\DJ", "ð": r"\dh", "þ": r"\th",
    "Þ": r"\TH", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "−": "$-$",
    "°": r"\textdegree", "€": r"\texteuro", "£": r"\pounds", "ο": "$o$",
} | {char: f"${command}$" for char, command in COMMANDS.items()}  # fmt: skip
_LETTERS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
        "`'^~=u.\"rHvdck",
        strict=True,
    )
)


def _character(match: re.Match[str]) -> str:
    """A letter outside ASCII, or one with combining marks."""
    base, *marks = list(unicodedata.normalize("NFD", match[0]))
    kind = unicodedata.decomposition(base).partition(" ")[0]
    if kind in ("<super>", "<sub>") and (plain := unicodedata.normalize("NFKC", base)).isalnum():
        return rf"\text{kind[1:-1]}script{{{_ascii(''.join((plain, *marks)))}}}"
    if not ((base.isascii() or base in _LETTERS) and set(marks) <= set(_ACCENTS)):
        return "".join(rf"\sdchar{{{ord(char):04X}}}" for char in match[0])
    if base in COMMANDS and marks in (["\u0302"], ["\u0304"]):  # a text accent would stand aside
        accent = "hat" if marks == ["\u0302"] else "bar"
        return rf"{{$\{accent}{{{COMMANDS[base]}}}$}}"
    text = _LETTERS.get(base, base)
    for mark in marks:
        text = rf"\{_ACCENTS[mark]}{{{text}}}"
    return f"{{{text}}}"


def _ascii(text: str) -> str:
    return re.sub(r"[^\W\d_][\u0300-\u036f]+|[^\x00-\x7f]", _character, text)


def _escaped(text: str) -> str:
    """With no ligature for -- or '', and a chance to break inside a long word."""
    text = "".join(
        _SPECIAL.get(char, char) + r"\allowbreak{}" * (i % 20 == 19)
        for word in re.split(r"(\s)", text)
        for i, char in enumerate(word)
    )
    return re.sub(r"([-',])(?=\1)", r"\1\\kern0pt", text)


def _verbatim(text: str) -> list[str]:
    """In a typewriter's font, with the runs of spaces that align the tables."""

    def line(words: str) -> str:
        parts = enumerate(re.split("( {2,})", words))
        return "".join("~" * len(part) if i % 2 else _escaped(part) for i, part in parts)

    lines = (rf"\noindent\strut {line(each)}\par" for each in text.split("\n"))
    return [r"\section*{The fit}", r"{\ttfamily\scriptsize", *lines, "}"] * bool(text)


def as_latex(page: Page, standalone: bool = True) -> str:
    """TeX itself fills the lines with each formula's pieces, so any text width will do."""
    show = page.printer(Latex, ROOM)

    def pieces(formula: Formula, inline: bool = True) -> str:
        first, *others = show.pieces(formula, inline)
        if inline and not others and show.width(first) < ROOM / 2:
            return f"${first}$"
        command = r"\sdpiece[\textstyle]" if inline else r"\sdpiece"
        spaced = (first, *(f"{{}}{piece}" for piece in others))
        return "%\n    ".join(f"{command}{{{piece.strip()}}}" for piece in spaced)

    def sentence(parts: Sentence) -> str:
        return written(parts, _escaped, lambda code: rf"\texttt{{{_escaped(code)}}}", pieces)

    lines = [r"\begingroup\raggedright", *_verbatim(page.results)]
    lines.append(rf"\section*{{{_escaped(page.title)}}}")
    lines += [sentence(page.setting), "", rf"\smallskip\textsf{{\small {sentence(page.summary)}}}"]
    lines.append(r"\begin{enumerate}")
    for item in page.items:
        mark = rf"\sdverdict{{{item.status}}}" if item.status else ""
        lines.append(rf"\item {sentence(item.reason)}.{mark}")
        lines += [rf"  \sdformula{{{pieces(f, inline=False)}}}" for f in item.formulas]
        lines += [rf"  \par\emph{{{_escaped(item.remark)}}}"] * bool(item.remark)
    lines.append(r"\end{enumerate}")
    if page.code:
        listed = (
            rf"\texttt{{{_escaped(name)}}} {_escaped(': '.join(filter(None, told)))}"
            for name, *told in page.code
        )
        lines.append(rf"\textbf{{Generated code.}} {', '.join(listed).removesuffix('.')}.")
    body = _MACROS + _ascii("\n".join(lines)) + "\n\\par\\endgroup\n"
    return _PREAMBLE + body + "\\end{document}\n" if standalone else body
