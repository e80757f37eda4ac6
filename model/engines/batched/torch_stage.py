"""The pair stage of a batch in plain torch."""

from typing import NamedTuple

import torch
from torch import Tensor

from model.engines.autograd import LOSSES, is_right
from model.engines.tables import Tables, pair_stage
from model.settings import Settings


class Learnt(NamedTuple):
    """What a batch's tables do on every pair, and where to pass the gradient back from."""

    loss: Tensor  # [seed, pair]
    right: Tensor  # [seed, pair]
    slopes: dict[Tensor, Tensor]  # tensors that autograd has followed, each with the loss's gradient by it


def learn(tables: Tables, settings: Settings, answers: Tensor, shares: Tensor) -> Learnt:
    """`answers` is [pair], and `shares`, [seed, pair], is each pair's weight in its seed's loss."""
    logits, answers = pair_stage(tables, settings.activation).logits.flatten(0, 1), answers.repeat(len(shares))
    with torch.no_grad():
        right = is_right(logits, answers).view_as(shares)
    loss = LOSSES[settings.loss](logits, answers).view_as(shares)
    return Learnt(loss.detach(), right, {loss: shares})
