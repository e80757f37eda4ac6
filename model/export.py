"""A transformer as a TransformerLens model. It needs the `lens` extra."""

from typing import Any

import torch

from algebra.verified import InputError
from model.architectures import Network, Transformer
from model.architectures import transformer as names


def to_transformer_lens(network: Network) -> Any:
    """A `TransformerBridge` on the CPU. On the tokens (a, b, n), its last position has the network's logits."""
    if not isinstance(network, Transformer) or network.activation != "relu":
        raise InputError("only a transformer with ReLU neurons has a TransformerLens form")
    try:
        from transformer_lens import TransformerBridge, TransformerBridgeConfig
        from transformer_lens.utilities.tl_checkpoint_conversion import convert_tl_checkpoint
    except ImportError as error:
        raise InputError("this needs TransformerLens 4.5 or later: install irrepscope's `lens` extra") from error

    w = dict(network.weights)
    (heads, width, head_size), (neurons, _), (_, order) = (w[x].shape for x in (names.W_Q, names.W_OUT, names.W_U))
    config = TransformerBridgeConfig(
        d_model=width,
        d_head=head_size,
        n_heads=heads,
        n_layers=1,
        n_ctx=3,
        d_mlp=neurons,
        d_vocab=order + 1,
        d_vocab_out=order,
        act_fn="relu",
        normalization_type=None,
    )
    biases = dict.fromkeys([names.B_Q, names.B_K, names.B_V], (heads, head_size))
    sizes = biases | {names.B_O: (width,), names.B_IN: (neurons,), names.B_OUT: (width,), names.B_U: (order,)}
    zeros = {name: torch.zeros(size) for name, size in sizes.items()}
    bridge = TransformerBridge.boot_native(config, device="cpu")
    bridge.load_state_dict(convert_tl_checkpoint(zeros | w, config), strict=True)
    return bridge
