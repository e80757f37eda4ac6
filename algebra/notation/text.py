"""From Unicode and LaTeX to plain notation."""

import re
import unicodedata

_SIGNS = str.maketrans("⟨〈〈‹⟩〉〉›∣│¦−–‐·⋅∗∘×✕⊕⨯⋊⋉“”", '<<<<>>>>|||---****××××::""')
_COMMANDS = {
    **{"langle": "<", "rangle": ">", "mid": "|", "vert": "|", "colon": "|", "cdot": "*", "circ": "*"},
    **{"times": "×", "oplus": "×", "rtimes": ":", "ltimes": ":", "Z": "Z", "F": "F"},
    **dict.fromkeys(["left", "right", "middle", "big", "Big", "bigl", "bigr", "quad", "qquad"], " "),
}
_FONT = re.compile(r"\\(?:math[a-z]{2,4}|text(?:rm|it|bf)?|operatorname)\s*(?:\{([^{}]*)\}|(\w))")


def _command(found: re.Match[str]) -> str:
    name = found[1]
    if name in _COMMANDS:
        return _COMMANDS[name]
    letter = name.upper().removeprefix("VAR").replace("LAMBDA", "LAMDA")
    try:
        return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {letter}")
    except KeyError:
        return found[0]


def plain(text: str) -> str:
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", text)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).replace("**", "^")
    text = _FONT.sub(lambda found: found[1] or found[2] or "", text)
    text = re.sub(r"\$|\\[,;:! ()\[\]\\]|~|[\u200b-\u200f]", " ", text)
    text = re.sub(r"\\([A-Za-z]+)", _command, text)
    text = re.sub(r"_\{([\w, ]*)\}", r"_\1", text)
    text = re.sub(r"(?<=[^\W\d])_(?=\w)", "", text)
    return text.replace("{", "(").replace("}", ")").strip().rstrip(";. \n")
