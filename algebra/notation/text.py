"""From Unicode, TeX and pasted terminal output to plain notation.

Only spelling changes here. Signs that differ in meaning stay apart, and a command that is not known is left in
place, for a grammar to refuse.
"""

import re
import unicodedata
from typing import Literal, NamedTuple

_SIGNS = str.maketrans(
    dict.fromkeys("⟨〈〈‹", "<")
    | dict.fromkeys("⟩〉〉›", ">")
    | dict.fromkeys("∣│¦", "|")
    | dict.fromkeys("−–‐", "-")
    | dict.fromkeys("✕⨯⊕", "×")
    | dict.fromkeys("○◦", "∘")
    | dict.fromkeys("“”", '"')
    | dict.fromkeys("‘’′", "'")
    | dict.fromkeys("≅≃≔", "=")
    | dict.fromkeys("⊂⊆⩽", "≤")
    | dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\u2061\ufeff$", "")  # invisible marks, and TeX's dollars
    | {"⋅": "·", "∗": "*", "𝔽": "GF", "~": " "}
)
_COMMANDS = {
    **{"langle": "<", "rangle": ">", "mid": "|", "vert": "|", "colon": ":", "cong": "=", "simeq": "="},
    **{"times": "×", "oplus": "×", "rtimes": "⋊", "ltimes": "⋉", "circ": "∘", "wr": "≀", "cdot": "·", "ast": "*"},
    **{"Z": "Z", "ZZ": "Z", "F": "GF", "FF": "GF", "bmod": " mod ", "mod": " mod ", "pmod": " mod "},
    **dict.fromkeys(["le", "leq", "leqslant", "subset", "subseteq"], "≤"),
    **dict.fromkeys(["quad", "qquad"], "\n"),  # like a new line, a wide space may part two things
    **dict.fromkeys(["left", "right", "middle", "displaystyle"], ""),
    **dict.fromkeys([size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "m", "r")], ""),
}
_BLACKBOARD_F = re.compile(r"(\\(?:mathbb|Bbb)\s*(?:\{\s*)?)F")  # a field, where a plain F may be a Frobenius group
_FONT_NAME = r"\\(?:math(?:bb|bf|rm|it|sf|cal|frak)|Bbb|text(?:rm|it|bf|sf)?|operatorname|rm|bf)(?![A-Za-z])"
_FONT = re.compile(rf"{_FONT_NAME}\s*\{{([^{{}}]*)\}}|(?<![\^_])\{{{_FONT_NAME}\s*(\w+)\s*\}}|{_FONT_NAME}\s*")
_MATRIX = re.compile(r"\\begin\{(?:[pb]?(?:small)?matrix|array\}\{[lcr]+)\}((?:[^\\]|\\(?!begin|end))*+)\\end\{\w+\}")
_SUPERSCRIPTS = re.compile("[²³¹⁰ⁱ⁴-ⁿʰ-ʸˡ-ˣᴬ-ᵡᶜᶠᶻªº]+")

_PROMPT = re.compile(r"^[ \t]*(gap>|sage:|>>>|\.\.\.\.?:?(?= )|>(?= *[\w(\[]))", re.M)
_COMMENT = re.compile(r"(?:^|(?<=;))[ \t]*(?:#|//).*", re.M)
_LABEL = re.compile(r"[^\W\d]\w*(?:\([\w, ]*\)|<[\w, ]*>)?\s*(:?=)\s*")

# Whose conventions the text shows itself to follow. Without a prompt, Python may be Sage or may only wrap GAP.
Dialect = Literal["gap", "sage or magma", "python", None]


class Statement(NamedTuple):
    whole: str  # in plain notation, without prompts and comments
    value: str  # the same, without the `G :=` before it and the `;` after it
    dialect: Dialect


def _unwrapped(text: str) -> str:
    """Without the backslashes and line breaks by which GAP continues a long line, even within a number."""
    return re.sub(r"(?<!\\)\\\r?\n", "", text)


def _command(found: re.Match[str]) -> str:
    name = found[1]
    if name in _COMMANDS:
        return _COMMANDS[name]
    letter = name.upper().removeprefix("VAR").replace("LAMBDA", "LAMDA")
    try:
        return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {letter}")
    except KeyError:
        return name if name[0].isupper() else found[0]  # authors define \SL, \Aut and the like for themselves


def _nested_lists(found: re.Match[str]) -> str:
    rows = [row for row in found[1].split("\\\\") if row.strip()]
    return "[" + ",".join(f"[{row.replace('&', ',')}]" for row in rows) + "]"


def plain(text: str) -> str:
    text = _SUPERSCRIPTS.sub(r"^(\g<0>)", _unwrapped(text).replace("\r\n", "\n"))
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).translate(_SIGNS).replace("**", "^")
    text = _MATRIX.sub(_nested_lists, text).replace("\\\\", "\n")
    text = _FONT.sub(lambda found: found[1] or found[2] or "", _BLACKBOARD_F.sub(r"\1GF", text))
    text = re.sub(r"\\([A-Za-z]+)", _command, text)
    text = re.sub(r" ?(?:\\[,;:! ()\[\]] ?)+", " ", text)  # thin spaces, and the brackets of a formula
    text = re.sub(r"\\([{}])", r"\1", text)
    text = re.sub(r"(?<=\S)_x_", " × ", text)
    text = re.sub(r"(?<=[^\W\d])(\^(?:[\d*×]+|\{[^{}]*\}))(_(?:\d+|\{\w+\}))", r"\2\1", text)  # C^3_2 is C_2^3
    text = re.sub(r"(?<=[^\W\d])_\{\s*(\w+)\s*\}(?!\d)", r"\1", text)
    return re.sub(r"(?<=[^\W\d])_(?=[\w{(])", "", text).strip()


def bare_value(text: str) -> str:
    """What was printed or assigned, with its spelling untouched: no prompt, `T :=` or final `;`."""
    text = _unwrapped(_PROMPT.sub("", text) if _PROMPT.match(text) else text).strip()
    label = _LABEL.match(text)
    return text[label.end() if label else 0 :].rstrip("; \n")


def statement(text: str) -> Statement:
    # A long run of white space means no more than a short one, and would make the patterns here slow.
    text = re.sub(r"\s{40,}", lambda run: "\n" if "\n" in run[0] else "  ", text)
    prompt = _PROMPT.match(text)
    whole = plain(_COMMENT.sub("", _PROMPT.sub("", text) if prompt else text))
    label = _LABEL.match(whole)
    dialect: Dialect = "python" if label and label[1] == "=" else None
    if prompt:
        dialect = "gap" if prompt[1] == "gap>" else "sage or magma"
    value = whole[label.end() if label else 0 :].rstrip("; \n")
    return Statement(whole, value.removesuffix(".").rstrip(), dialect)  # a sentence's full stop, but never a "..."
