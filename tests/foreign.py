"""Small networks as other people write them, each with a forward pass of its own, to be saved and read back."""

from functools import cache

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tests.helpers import group

ACTIVATIONS = {"relu": torch.relu, "gelu": functional.gelu, "silu": functional.silu, "quadratic": torch.square}


def task_table(name):
    """A group's table, or one of a few tasks on residues mod 7."""
    a, b = np.indices((7, 7))
    return {"a-b": (a - b) % 7, "ab": a * b % 7}[name] if name in ("a-b", "ab") else group(name).table


def all_pairs(n):
    return torch.cartesian_prod(torch.arange(n), torch.arange(n)).T


def fit(module, table, forward=None, steps=150, rate=0.02, decay=0.3):
    """Train on every pair. Returns the logits [pair, output]."""
    forward = forward or module
    a, b = all_pairs(len(table))
    optimiser = torch.optim.AdamW(module.parameters(), lr=rate, weight_decay=decay, betas=(0.9, 0.95))
    for _ in range(steps):
        optimiser.zero_grad()
        functional.cross_entropy(forward(a, b), torch.tensor(table).flatten()).backward()
        optimiser.step()
    with torch.no_grad():
        logits = forward(a, b)
    assert (logits.argmax(1).numpy() == table.ravel()).all(), "the test's own network has not learnt its task"
    return logits


class Weights(nn.Module):
    """Parameters under any names, dots included."""

    def __init__(self, shapes, seed):
        super().__init__()
        random = torch.Generator().manual_seed(seed)
        self.named = {name: nn.Parameter(0.3 * torch.randn(shape, generator=random)) for name, shape in shapes.items()}
        self.listed = nn.ParameterList(self.named.values())

    def saved(self):
        return {name: x.detach() for name, x in self.named.items()}


def _one_hot(x):
    return functional.one_hot(x, 6).float()


# For a group of order 6: shapes, and the logits from the weights, the activation and the operands.
MLPS = {
    "sequential": (
        {"net.0.weight": (6, 8), "net.2.weight": (32, 16), "net.2.bias": (32,), "net.4.weight": (6, 32)},
        lambda w, f, a, b: (
            f(torch.cat([w["net.0.weight"][a], w["net.0.weight"][b]], 1) @ w["net.2.weight"].T + w["net.2.bias"])
            @ w["net.4.weight"].T
        ),
    ),
    "joined one-hots": (
        {"fc2.weight": (6, 32), "fc2.bias": (6,), "fc1.weight": (32, 12), "fc1.bias": (32,)},
        lambda w, f, a, b: (
            f(torch.cat([_one_hot(a), _one_hot(b)], 1) @ w["fc1.weight"].T + w["fc1.bias"]) @ w["fc2.weight"].T
            + w["fc2.bias"]
        ),
    ),
    "a layer for each one-hot": (
        {"right.weight": (32, 6), "right.bias": (32,), "left.weight": (32, 6), "out.weight": (6, 32)},
        lambda w, f, a, b: f(w["left.weight"].T[a] + w["right.weight"].T[b] + w["right.bias"]) @ w["out.weight"].T,
    ),
    "square bare parameters": (
        {"Ea": (6, 24), "Eb": (6, 24), "P": (24, 24), "Q": (24, 24), "R": (6, 24), "shift": (24,)},
        lambda w, f, a, b: f(w["Ea"][a] @ w["Q"].T + w["Eb"][b] @ w["P"] + w["shift"]) @ w["R"].T,
    ),
    "spare outputs": (
        {"tok_emb.weight": (6, 8), "mix_y.weight": (32, 8), "mix_x.weight": (32, 8), "head.weight": (8, 32)},
        lambda w, f, a, b: (
            f(w["tok_emb.weight"][a] @ w["mix_x.weight"].T + w["tok_emb.weight"][b] @ w["mix_y.weight"].T)
            @ w["head.weight"].T
        ),
    ),
    "sides with other names": (
        {"u": (6, 32), "k": (6, 32), "votes": (32, 6)},
        lambda w, f, a, b: f(w["u"][a] + w["k"][b]) @ w["votes"],
    ),
    "summed": (
        {"E": (8, 6), "up": (32, 8), "down": (6, 32)},
        lambda w, f, a, b: f((w["E"].T[a] + w["E"].T[b]) @ w["up"].T) @ w["down"].T,
    ),
}


@cache
def mlp(kind, task="S3", activation="relu", seed=0):
    """A trained state dict, and its logits."""
    shapes, forward = MLPS[kind]
    w = Weights(shapes, seed)
    logits = fit(w, task_table(task), lambda a, b: forward(w.named, ACTIVATIONS[activation], a, b))
    return w.saved(), logits


@cache
def transformer(task="C7", tokens="a b 7", vocabulary=8, outputs=7, first=0, activation="relu", seed=0, **unusual):
    """One layer under TransformerLens's classic names and axes, and its logits. Element g is the token first + g.

    `unusual` may set the `scale` of the scores, `constant` attention, or a `norm` without weights.
    """
    words, heads, width, size, neurons = tokens.split(), 2, 16, 8, 48
    shapes = {"embed.W_E": (vocabulary, width), "pos_embed.W_pos": (len(words), width)}
    shapes |= {f"blocks.0.attn.W_{x}": (heads, width, size) for x in "QKV"} | {"blocks.0.attn.b_Q": (heads, size)}
    shapes |= {"blocks.0.attn.W_O": (heads, size, width), "blocks.0.mlp.W_in": (width, neurons)}
    shapes |= {"blocks.0.mlp.b_in": (neurons,), "blocks.0.mlp.W_out": (neurons, width), "unembed.W_U": (width, outputs)}
    module = Weights(shapes, seed)
    w = {name.rpartition(".")[2]: x for name, x in module.named.items()}

    def norm(x):
        return functional.layer_norm(x, (width,)) if unusual.get("norm") else x

    def forward(a, b):
        operands = {"a": a + first, "b": b + first}
        x = w["W_E"][torch.stack([operands[t] if t in "ab" else torch.full_like(a, int(t)) for t in words], 1)]
        x = x + w["W_pos"]
        q, k, v = (norm(x)[:, None] @ w[f"W_{part}"] for part in "QKV")  # [pair, head, position, size]
        pattern = ((q[:, :, -1:] + w["b_Q"][:, None]) @ k.mT / unusual.get("scale", size**0.5)).softmax(-1)
        pattern = 1 + 0 * pattern if unusual.get("constant") else pattern
        x = x[:, -1] + (pattern @ v @ w["W_O"]).sum((1, 2))
        x = x + ACTIVATIONS[activation](norm(x) @ w["W_in"] + w["b_in"]) @ w["W_out"]
        return norm(x) @ w["W_U"]

    shift = first if outputs == vocabulary else 0
    logits = fit(module, task_table(task) + shift, forward, steps=200, rate=0.01, decay=1.0)
    return module.saved(), logits[:, shift : shift + len(task_table(task))]


def with_columns(weights):
    """The same transformer with its matrices as [out, in], and the heads joined in W_O."""
    turned = {
        name: x.mT if name.endswith(("W_E", "W_Q", "W_K", "W_V", "W_in", "W_out")) else x for name, x in weights.items()
    }
    return turned | {"blocks.0.attn.W_O": weights["blocks.0.attn.W_O"].flatten(0, 1).T}


def save(folder, contents, name="weights.pt"):
    torch.save(contents, folder / name)
    return folder / name
