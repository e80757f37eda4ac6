"""A transformer as a TransformerLens model. It needs the `lens` extra."""

from typing import Any

import torch

from algebra.verified import InputError
from model.architectures import Network, Transformer
from model.architectures.transformer import B_U, NORM_EPSILON, W_E, W_OUT, W_POS, W_Q, W_U

_LENS_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "gelu_tanh": "gelu_new", "silu": "silu"}


def to_transformer_lens(network: Network) -> Any:
    """A `TransformerBridge` on the CPU. On the tokens (a, b, n), its last position has the network's logits.

    >>> logits, cache = to_transformer_lens(network).run_with_cache(torch.tensor([[3, 5, network.order]]))
    """
    if type(network) is not Transformer:  # a subclass may compute anything from the same weights
        raise InputError(f"only a transformer over (a, b, =) has a TransformerLens form, and this is {network}")
    if network.activation not in _LENS_ACTIVATIONS:
        raise InputError(f"TransformerLens has no {network.activation} activation")
    try:
        from transformer_lens import TransformerBridge, TransformerBridgeConfig
        from transformer_lens.utilities.tl_checkpoint_conversion import convert_tl_checkpoint
    except ImportError as error:
        raise InputError("this needs TransformerLens 4.5 or later: install irrepscope's `lens` extra") from error

    w = dict(network.weights)
    heads, width, head_size = w[W_Q].shape
    norms = [name.removesuffix(".w") for name in w if name.endswith(".w")]
    if len(norms) not in (0, 2 * network.layers + 1):
        raise InputError("TransformerLens has LayerNorm everywhere or nowhere, and this network has it in some places")
    config = TransformerBridgeConfig(
        d_model=width,
        d_head=head_size,
        n_heads=heads,
        n_layers=network.layers,
        n_ctx=len(w[W_POS]),
        d_mlp=len(w[W_OUT]),
        d_vocab=len(w[W_E]),
        d_vocab_out=w[W_U].shape[-1],
        act_fn=_LENS_ACTIVATIONS[network.activation],
        normalization_type="LN" if norms else None,
        eps=NORM_EPSILON,
    )
    # TransformerLens always has biases, so those that the network lacks are zero.
    biases: dict[str, tuple[int, ...]] = {B_U: (w[W_U].shape[-1],)} | {f"{norm}.b": (width,) for norm in norms}
    for block in (f"blocks.{layer}" for layer in range(network.layers)):
        biases |= {f"{block}.attn.b_{part}": (heads, head_size) for part in "QKV"}
        biases |= {f"{block}.attn.b_O": (width,), f"{block}.mlp.b_in": (len(w[W_OUT]),), f"{block}.mlp.b_out": (width,)}
    zeros = {name: torch.zeros(shape) for name, shape in biases.items()}
    bridge = TransformerBridge.boot_native(config, device="cpu")
    bridge.load_state_dict(convert_tl_checkpoint(zeros | w, config), strict=True)
    return bridge
