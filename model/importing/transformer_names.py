"""From the names in a file to TransformerLens's classic ones, under any prefix."""

import re

import torch
from torch import Tensor

from algebra.verified import InputError
from model.architectures.transformer import B_U, W_E, W_POS, W_U
from model.importing.files import Weights
from model.importing.layouts import is_unlearnt, require_finite, unsupported

# The end of a name, and the classic name for it. After the classic form come TransformerLens 4's, which are those of
# `torch.nn` layers: first as its state dict has them, and then as the model inside its bridge does.
_WHOLE_NETWORK = {
    r"W_E|(tok(en)?_)?embed(ding)?\.weight": W_E,
    r"W_pos|pos(_embed(ding)?)?\.weight": W_POS,
    r"W_U|(unembed|head)\.weight": W_U,
    r"b_U|(unembed|head)\.bias": B_U,
    r"ln_(final|out)\.(w|weight)": "ln_final.w",
    r"ln_(final|out)\.(b|bias)": "ln_final.b",
}
_ONE_LAYER = {
    **{rf"W_{x}|attn\.{x}(_proj)?\.weight": f"attn.W_{x}" for x in "QKVO"},
    **{rf"b_{x}|attn\.{x}(_proj)?\.bias": f"attn.b_{x}" for x in "QKVO"},
    **{rf"W_{x}|mlp\.(fc_)?{x}\.weight": f"mlp.W_{x}" for x in ("in", "out")},
    **{rf"b_{x}|mlp\.(fc_)?{x}\.bias": f"mlp.b_{x}" for x in ("in", "out")},
    **{rf"ln{x}\.(w|weight)": f"ln{x}.w" for x in "12"},
    **{rf"ln{x}\.(b|bias)": f"ln{x}.b" for x in "12"},
}
_NEEDED_IN_A_LAYER = [*(f"attn.W_{x}" for x in "QKVO"), "mlp.W_in", "mlp.W_out"]
_MASK = re.compile(r"(^|\.)((attn|attention|causal)_)?mask$", re.I)  # beside it, IGNORE is the score that masks
_ORDINALS = {0: "the first layer", 1: "the second layer"}


def classic_name(name: str) -> str | None:
    name = name.replace("._original_component", "")
    layer = re.search(r"(?:^|\.)(?:blocks|layers)\.(\d{1,3})\.", name)
    for names, prefix in ((_ONE_LAYER, f"blocks.{int(layer[1]) if layer else 0}."), (_WHOLE_NETWORK, "")):
        for ending, classic in names.items():
            if re.search(rf"(^|\.)({ending})$", name, re.I):
                return prefix + classic
    return None


def _is_usual_mask(mask: Tensor, layers: int) -> bool:
    """Whatever values it is written in. In one layer only the last position counts, so no mask at all is the same."""
    if mask.ndim != 2 or not mask.numel():
        return False
    seen = mask == mask[0, 0]
    return torch.equal(seen, torch.ones_like(seen).tril()) or (layers == 1 and bool(seen.all()))


def is_transformer(tensors: Weights) -> bool:
    return any(str(classic_name(name)).endswith("attn.W_Q") for name in tensors)


def classic_names(tensors: Weights) -> dict[str, str]:
    """The file's name for each classic one. Every tensor must be accounted for, and every needed one there."""
    names: dict[str, str] = {}
    for name in tensors:
        classic = classic_name(name)
        if classic is None and not (_MASK.search(name) or name.endswith("IGNORE") or is_unlearnt(name, tensors)):
            raise unsupported(name)
        if classic in names:
            raise InputError(f"both {names[classic][:80]!r} and {name[:80]!r} could be {classic}: save one network")
        if classic is not None:
            names[classic] = name
    require_finite({name: tensors[name] for name in names.values()})
    for classic in (W_E, W_POS, W_U):
        if classic not in names:
            raise InputError(f"the weight {classic!r} is missing")
    layers = 1 + max(int(classic.split(".")[1]) for classic in names if classic.startswith("blocks."))
    for layer in range(layers):
        for part in _NEEDED_IN_A_LAYER:
            if f"blocks.{layer}.{part}" not in names:
                raise InputError(f"{_ORDINALS.get(layer, f'layer {layer}')} lacks the weight {part!r}")
    for name in filter(_MASK.search, tensors):
        if not _is_usual_mask(tensors[name].squeeze(), layers):
            raise InputError(f"{name[:80]!r} is not a causal mask, which is the only kind that is supported")
    for classic, name in names.items():
        stem, _, last = classic.rpartition(".")
        if last in ("w", "b") and not {f"{stem}.w", f"{stem}.b"} <= names.keys():
            raise InputError(f"{name[:80]!r} is half a LayerNorm's weights, as in RMSNorm, which is not supported")
    return names
