"""Any text as LaTeX that pdflatex sets with no package, and an estimate of its width."""

import re
import unicodedata
from functools import cache

from pylatexenc.latexencode import unicode_to_latex

_OWN = {
    **{character: f"{{{character}}}" for character in "[*`"},  # An argument of `\\`, or half of a ligature.
    **{"|": r"\textbar{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}"},
    **{"†": r"$^\dagger$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"${\to}$"},
}
_TEXT = re.compile(
    r"""[`'^"~=.uvHcdbr#$%&_{},]|ss|[oOlLij]|ae|AE|oe|OE|aa|AA"""
    r"|text(backslash|endash|emdash|times|degree|mu|quote(dbl)?(left|right))"
)
"""The commands that work in every font encoding. Cyrillic, for one, does not."""
_MATH = re.compile(
    r"ensuremath|pm|leq|geq|approx"
    r"|(var)?(epsilon|phi|theta|sigma)|alpha|beta|gamma|delta|zeta|eta|iota|kappa|lambda|mu|nu|xi|pi|rho|tau|upsilon"
    r"|chi|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Upsilon|Phi|Psi|Omega"
)


def escape(text: str) -> str:
    """A character that pdflatex can't set without a package becomes its code point, as in [U+4E2D]."""
    return re.sub(r"-(?=-)", "{-}", "".join(map(_character, unicodedata.normalize("NFC", text))))


def paragraph(text: str) -> str:
    """As `escape`, and a very long word may break anywhere."""
    words = text.split()
    return " ".join(r"\hspace{0pt plus 1pt}".join(map(escape, w)) if width(w) > 200 else escape(w) for w in words)


def width(text: str) -> float:
    """In points at `\\small`, a little over that of Computer Modern, the widest font in common use."""
    return sum(map(_width, text))


def _character(character: str) -> str:
    return _command(character) or f"{{[}}U+{ord(character):04X}]"


@cache
def _command(character: str) -> str | None:
    if character.isspace():
        return " "
    if character in _OWN:
        return _OWN[character]
    latex = unicode_to_latex(character, unknown_char_policy="keep", unknown_char_warning=False)
    commands = re.findall(r"\\([A-Za-z]+|.)", latex)
    known = _MATH if latex.startswith(r"\ensuremath") else _TEXT
    if not (latex.isascii() and latex.isprintable() and all(map(known.fullmatch, commands))):
        return None
    return f"{{{latex}}}" if len(latex) > 2 else latex


def _width(character: str) -> float:
    if _command(character) is None:
        return 50
    if character in " .,:;'!|il[]":
        return 3.1
    if character in "WM" or not character.isascii():
        return 9.7
    return 7.8 if character.isupper() or character in "mw%&#@+-=<>" else 4.9
