"""What weights cannot reveal: as the user states it, and as a stored config does, field by field."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from algebra.verified import InputError
from model.architectures.nonlinearities import NONLINEARITIES
from model.importing.files import Field
from model.importing.stand_ins import foreign_name

ATTENTIONS = ("softmax", "constant")
NORMS = ("none", "layer")

Template = tuple[str | int, ...]  # a transformer's input, such as ("a", "b", 113)


@dataclass(frozen=True)
class Choices:
    """The parts of a network that its weights do not show. None means that nobody has said.

    activation: the neurons' function.
    tokens: a transformer's input, such as "a 14 b 13". It is read at the last position.
    heads: attention heads in each layer, which some layouts of weights do not show.
    attention: "softmax", or "constant" for a weight of 1 on every position.
    attention_scale: what attention scores are divided by. By convention it is the root of the head size.
    norm: "layer" for LayerNorm, even if it has no weights, or "none".
    """

    activation: str | None = None
    tokens: str | None = None
    heads: int | None = None
    attention: str | None = None
    attention_scale: float | None = None
    norm: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("activation", tuple(NONLINEARITIES)), ("attention", ATTENTIONS), ("norm", NORMS)):
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"the {name} must be one of {', '.join(allowed)}, not {getattr(self, name)!r}")
        if self.heads is not None and not (isinstance(self.heads, int) and self.heads > 0):
            raise InputError(f"the number of heads must be a positive whole number, not {self.heads!r}")
        scale = self.attention_scale
        if scale is not None and not (isinstance(scale, int | float) and 0 < scale < math.inf):
            raise InputError(f"the attention scale must be a positive number, not {scale!r}")

    @property
    def stated(self) -> dict[str, Any]:
        return {x.name: getattr(self, x.name) for x in fields(self) if getattr(self, x.name) is not None}

    @property
    def template(self) -> Template | None:
        if self.tokens is None:
            return None
        words = re.findall(r"[^\s,()\[\]]+", str(self.tokens).lower())
        if sorted(word for word in words if not re.fullmatch(r"[0-9]{1,6}", word)) != ["a", "b"]:
            raise InputError(f'the tokens must be a, b and numbers, such as "a 14 b 13", not {self.tokens!r}')
        return tuple(word if word in "ab" else int(word) for word in words)

    def joined(self, other: Choices, source: str) -> Choices:
        """Both sets of choices. `source` names the other, in case they contradict each other."""
        for name, value in other.stated.items():
            own = self.stated.get(name, value)
            if not (math.isclose(own, value, rel_tol=1e-3) if name == "attention_scale" else own == value):
                raise InputError(f"the {name.replace('_', ' ')} is given as {own}, but {source} says {value}")
        return replace(self, **other.stated)


def option(name: str, value: Any) -> str:
    """A choice as it is written on the command line."""
    text = f"{value:.7g}" if isinstance(value, float) else f'"{value}"' if " " in str(value) else value
    return f"--{name.replace('_', '-')} {text}"


_ACTIVATION_NAMES = {
    **{name.replace("_", ""): name for name in NONLINEARITIES},
    **dict.fromkeys(["gelunew", "gelufast", "gelupytorchtanh", "newgelu"], "gelu_tanh"),
    **dict.fromkeys(["quad", "square", "squared", "x^2", "x**2"], "quadratic"),
    "swish": "silu",
}
_NO = (None, False, "", "none")


def _activation(value: Any) -> Choices | None:
    """From a name, or from a module or function of torch's."""
    name = foreign_name(value) or ""
    word = name.rpartition(".")[2].lower() if name.startswith("torch.") else str(value)
    if word == "gelu" and getattr(value, "approximate", None) == "tanh":
        word = "gelu_tanh"
    found = _ACTIVATION_NAMES.get(re.sub(r"^(torch\.)?(nn\.|f\.)?|\(\)$|[-_ ]", "", word))
    return Choices(activation=found) if found else Choices() if value is None else None


def _norm(value: Any) -> Choices | None:
    if value in _NO:
        return Choices(norm="none")
    return Choices(norm="layer") if value in (True, "ln", "lnpre", "layer", "layernorm", "layer_norm") else None


def _scale(value: Any) -> Choices | None:
    if value is None or value == -1:  # TransformerLens's sign for the root of the head size
        return Choices(attention="softmax")
    is_positive = isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < math.inf
    return Choices(attention="softmax", attention_scale=float(value)) if is_positive else None


def _heads(value: Any) -> Choices | None:
    return Choices(heads=value) if isinstance(value, int) and value > 0 else Choices()


def _softmax_share(value: Any) -> Choices | None:
    return Choices(attention="softmax") if value == 1 else Choices(attention="constant") if value == 0 else None


def _attention(value: Any) -> Choices | None:
    if value in (True, "standard", "causal", "global"):
        return Choices()
    return Choices(attention=value) if value in ATTENTIONS else None


def _only(*plain: Any) -> Callable[[Any], Choices | None]:
    return lambda value: Choices() if value in plain else None


# A field's name, in lower case and without separators, and how to read its value. None from a reader is a refusal.
_FIELDS: dict[str, Callable[[Any], Choices | None]] = {
    r"(hidden|mlp)?(act|activation|nonlinearity)(fn|func|function|type|name)?": _activation,
    r"normalizationtype|normtype|(use|has)?(ln|layernorm|norm|normali[sz]ation)": _norm,
    r"(attn|attention)scale": _scale,
    r"(n|num)?(attention)?heads?": _heads,
    r"(attn|attention)coeff": _softmax_share,
    r"(attn|attention)(type|kind)": _attention,
    r"(use)?softmax": _only(True),
    r"(logits?|output|emb(ed(ding)?)?)scale|temperature": _only(None, 1),
    r".*softcap(ping)?": _only(None, -1, 0),
    r"pos(ition(al)?)?(emb|embed|embedding|encoding)type": _only("standard", "learned", "learnt", "absolute"),
    r"(use)?(residual|skip)(connections?)?": _only(True),
    r"parallelattnmlp|attnonly|gatedmlp|finalrms|usesrmsnorm|postembeddingln|scaleembedding|numexperts": _only(*_NO, 0),
    r"uselocalattn|useqknorm|scaleattnbyinverselayeridx|usenormalizationbeforeandafter": _only(*_NO),
}
# Any other field of a config that is switched on is refused if a word of its name is in the first set, unless another
# is in the second, which marks a size, a matter of training, or a detail of something that the fields above cover.
_SHAPES_THE_NETWORK = re.compile(r"act|activation|attn|attention|ln|\w*norm|rope|rotary|alibi|scale|temperature|gated?")
_DOES_NOT = re.compile(
    r"dim|size|width|n|num|d|p?drop(out)?|grad|clip|max|lr|init|loss|weights?|params?|noise|log|save|hook|result|in"
    r"|base|ntk|eps(ilon)?|folding|implementation|output|dir|split|types|adjacent"
)
_NORM_EPSILONS = r"eps|(layernorm|ln|norm)eps(ilon)?"


@dataclass(frozen=True)
class Config:
    """What a stored config says. The last three matter only to some networks, which check them."""

    choices: Choices
    unscaled: bool = False  # use_attn_scale is off
    causal: bool = True
    norm_epsilon: Any = None


def read_config(recorded: Iterable[Field]) -> Config:
    """Honour each field that bears on what the network computes, or refuse it by name."""
    config = Config(Choices())
    for name, given, in_config in recorded:
        words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        key = "".join(words)
        value = {"true": True, "false": False}.get(given.lower(), given.lower()) if isinstance(given, str) else given
        reader = next((read for pattern, read in _FIELDS.items() if re.fullmatch(pattern, key)), None)
        if key in ("useattnscale", "scaleattn", "scaleattnweights"):
            config = replace(config, unscaled=not value)
            choices: Choices | None = Choices(attention="softmax")
        elif key in ("attentiondir", "causal", "iscausal"):
            config, choices = replace(config, causal=value in ("causal", True)), Choices()
        elif in_config and re.fullmatch(_NORM_EPSILONS, key):
            config, choices = replace(config, norm_epsilon=value), Choices()
        elif reader is not None and (in_config or isinstance(value, str | bool)):
            choices = reader(value)
        else:
            choices = None if in_config and value not in _NO and _may_shape_the_network(words) else Choices()
        if choices is None:
            shown = foreign_name(given) or repr(given)[:60]
            raise InputError(f"its config has {name[:60]} = {shown}, which is not supported")
        config = replace(config, choices=config.choices.joined(choices, f"its field {name[:60]!r}"))
    return config


def _may_shape_the_network(words: list[str]) -> bool:
    return any(map(_SHAPES_THE_NETWORK.fullmatch, words)) and not any(map(_DOES_NOT.fullmatch, words))
