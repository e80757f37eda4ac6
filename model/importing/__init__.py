"""Networks that were trained elsewhere, from safetensors files or PyTorch checkpoints. Nothing in a file is run.

`files` finds the weights, `choices` reads what was recorded about them, the two kinds of `layouts` list the networks
that their shapes allow, and `choosing` picks the one that multiplies, or asks.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from algebra.verified import InputError
from model.answers.isotopy import Integers
from model.answers.recovery import Tokens
from model.answers.relabelling import relabelled
from model.architectures import Network
from model.architectures.stored import stored_network
from model.importing.choices import Choices, read_config
from model.importing.choosing import choose
from model.importing.files import Saved, open_checkpoint
from model.importing.layouts import without_instance_axis, without_prefix
from model.importing.mlp_layouts import mlp_layouts
from model.importing.transformer_layouts import transformer_layouts
from model.importing.transformer_names import is_transformer

SAVE_LOGITS = """\
Any model can be read from its logits. With n elements, and any other tokens that your model takes, save them so:
    pairs = torch.cartesian_prod(torch.arange(n), torch.arange(n))
    numpy.save("logits.npy", model(pairs).detach().cpu())  # [pair, output]; of a sequence, take [:, -1]"""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The network in a file.

    operands, outputs: the file's token for each of the network's inputs and outputs. A token such as "=" is neither.
    elements: those of the network's inputs and outputs that stand for a group's elements, if that is known.
    notes: sentences for the user, on how the file was read.
    doubt: one more, if another activation than the given one scores better.
    """

    network: Network
    operands: Integers
    outputs: Integers
    elements: Tokens | None = None
    notes: tuple[str, ...] = ()
    doubt: str | None = None


@contextmanager
def refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Any refusal within names the file, and shows the way in that is always open."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}\n{SAVE_LOGITS}") from error


def read_network(
    path: str | os.PathLike[str], order: int | None = None, activation: str | None = None, **choices: Any
) -> Network:
    """The transformer or one-hidden-layer MLP in a file, over the tokens that stand for a group's elements.

    order: the group's order, if it is known. Spare tokens, such as "=" or a zero, are left out, and the others keep
        their order. `instruments.diagnosis.read_task` finds the group itself.
    activation: needed unless the file records it, since weights cannot reveal it.
    choices: `tokens`, `heads`, `attention`, `attention_scale` or `norm`, as in `Choices`.

    Raises `InputError` rather than guess. For example, `read_network("weights.pt", 113, "relu").run().logits`.
    """
    with refusing(path):
        found = read_checkpoint(Path(path), Choices(activation, **choices), order)
        tokens, inputs, outputs = found.elements, len(found.operands), len(found.outputs)
        if tokens is None:
            # With no answers to go by, only one spare token or output is believed.
            n = order if order is not None and order <= inputs <= outputs <= order + 1 else inputs
            tokens = Tokens(*[np.arange(n)] * 3)
        if order not in (None, len(tokens.left)):
            tokens = Tokens(*[np.arange(inputs)] * 3)
        if order not in (None, len(tokens.left)):
            raise InputError(
                f"the network has {outputs} outputs, but the group has order {order}: is it the right group?"
            )
        network = relabelled(found.network, *tokens)
        return network if isinstance(network, Network) else found.network


def read_checkpoint(
    path: Path, choices: Choices, order: int | None = None, table: Integers | None = None
) -> Checkpoint:
    """The network in a file, spare operands and all. `table` is its task, where the user has given that."""
    saved = open_checkpoint(path)
    if (own := _own_network(saved, choices)) is not None:
        return Checkpoint(own, np.arange(own.order), np.arange(own.order))
    config = read_config(saved.fields)
    recorded = config.choices.activation is not None
    tensors = without_instance_axis(without_prefix(saved.tensors))
    if choices.attention_scale and config.choices.attention and not config.choices.attention_scale:
        raise InputError("its config records how attention is scaled, so leave out --attention-scale")
    # Our own earliest files record the activation alone. They have no biases, and nothing unusual.
    is_ours = saved.metadata.keys() == {"activation"} and not any(".b_" in name for name in tensors)
    if is_ours and is_transformer(tensors) and choices.stated.keys() <= {"activation"}:
        choices = replace(choices, attention="softmax", norm="none")
    if is_transformer(tensors):
        choices = choices.joined(config.choices, "the file")
        layouts_for = partial(transformer_layouts, tensors, replace(config, choices=choices))
    else:
        layouts_for = partial(mlp_layouts, tensors)
        if stated := [name for name in choices.stated if name != "activation"]:
            raise InputError(f"the network is an MLP, so it has no {stated[0].replace('_', ' ')} to give")
        if config.choices.norm == "layer":
            raise InputError("its config has LayerNorm, which is not supported in an MLP")
        choices = choices.joined(Choices(config.choices.activation), "the file")

    layout, yardstick, notes, doubt = choose(layouts_for, choices, order, table, recorded)
    elements = None
    if yardstick is not None:
        task = yardstick.task
        left, right = (layout.operands.searchsorted(np.sort(x)) for x in (task.left, task.right))
        elements = Tokens(left, right, layout.outputs.searchsorted(np.sort(task.answers)))
    return Checkpoint(layout.build(choices), layout.operands, layout.outputs, elements, (*saved.notes, *notes), doubt)


def _own_network(saved: Saved, choices: Choices) -> Network | None:
    network = stored_network(saved.tensors, saved.metadata)
    if network is not None:
        require_described(network, choices, "the file")
    return network


def require_described(network: Network, choices: Choices, source: str) -> None:
    """Refuse choices that contradict a network of our own, of which `source` records everything."""
    settings = network.own_settings
    own = Choices(network.activation, None, settings.get("heads"), "softmax", None, settings.get("norm"))
    choices.joined(own, source)
    if needless := [name for name in ("tokens", "attention_scale") if name in choices.stated]:
        raise InputError(f"{source} describes the whole network, so leave out --{needless[0].replace('_', '-')}")
