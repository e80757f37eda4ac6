"""The progress measures of Nanda et al. (2023), with blocks in the place of frequencies."""

import numpy as np

from instruments.core.readings import Readings
from instruments.core.spectra import Floats, Integers, block_basis, random_basis
from instruments.core.subject import Subject, instrument
from instruments.occupancy import occupied_blocks


class RunningLoss:
    """Cross-entropy on some pairs, of logits that arrive a few outputs at a time."""

    def __init__(self, subject: Subject, pairs: Integers) -> None:
        self.pairs, self.labels = pairs, subject.products[pairs]
        self.normaliser, self.own = np.full(len(pairs), -np.inf), np.zeros(len(pairs))
        self.seen = 0

    def add(self, table: Floats) -> None:
        logits = table.reshape(len(table), -1)[:, self.pairs]
        place = self.labels - self.seen
        (here,) = np.nonzero((place >= 0) & (place < len(table)))
        self.own[here] = logits[place[here], here]
        top = logits.max(0)
        self.normaliser = np.logaddexp(self.normaliser, top + np.log(np.exp(logits - top).sum(0)))
        self.seen += len(table)

    def mean(self) -> float:
        return float((self.normaliser - self.own).mean())


@instrument
def key_losses(subject: Subject, blocks: tuple[int, ...] | None = None) -> Readings:
    """The loss when the logits keep, or lose, their terms P_j L P_j in the key blocks.

    The key blocks are by default the occupied ones. Restricted loss is taken on the scored pairs and
    excluded loss on the training pairs. The nulls use random subspaces of the same ranks.
    """
    group, n = subject.group, subject.group.order
    blocks = tuple(occupied_blocks.on(subject)) if blocks is None else blocks
    basis = block_basis(group, blocks)
    owner = group.block_of_column[np.isin(group.block_of_column, blocks)]
    bases = {"": basis, "_random": random_basis(subject.rng("key"), n, len(owner), centred=True)}
    train = subject.all_pairs if subject.split is None else subject.split.train
    losses = {
        kind + suffix: RunningLoss(subject, pairs)
        for kind, pairs in (("restricted_loss", subject.scored), ("excluded_loss", train))
        for suffix in bases
    }
    energy = dict.fromkeys(bases, 0.0)
    total = 0.0
    for table in subject.tables("logits"):
        total += np.vdot(table, table)
        for suffix, columns in bases.items():
            terms = columns.T @ table @ columns * (owner[:, None] == owner)
            energy[suffix] += np.vdot(terms, terms)
            key = columns @ terms @ columns.T
            losses["restricted_loss" + suffix].add(key + table.mean((1, 2), keepdims=True))
            losses["excluded_loss" + suffix].add(table - key)
    readings = Readings({name: loss.mean() for name, loss in losses.items()})
    return readings.record(**{"key_logit_share" + suffix: part / (total or 1) for suffix, part in energy.items()})
