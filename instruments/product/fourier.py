"""The progress measures of Nanda et al. (2023), with blocks in the place of frequencies."""

from collections.abc import Sequence

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings
from instruments.core.spectra import Floats, Integers, block_basis, random_basis
from instruments.core.subject import Subject
from instruments.occupancy import key_blocks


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


@instrument(
    Measure(
        "restricted_loss",
        "Restricted loss",
        "The loss on the scored pairs when the logits keep only their key terms, which have both operands in one "
        "occupied block; it falls as the general algorithm forms.",
        null="restricted_loss_random",
        better="lower",
    ),
    Measure(
        "restricted_loss_random",
        "Restricted loss, random subspaces",
        "The restricted loss with random subspaces of the same ranks in place of the occupied blocks.",
    ),
    Measure(
        "excluded_loss",
        "Excluded loss",
        "The loss on the training pairs when the logits lose their key terms; it rises as the network stops relying "
        "on memory.",
        null="excluded_loss_random",
        better="higher",
    ),
    Measure(
        "excluded_loss_random",
        "Excluded loss, random subspaces",
        "The excluded loss with random subspaces of the same ranks in place of the occupied blocks.",
    ),
    Measure(
        "key_logit_share",
        "Logits in the key terms",
        "The share of the logits' energy that has both operands in one occupied block.",
        null="key_logit_share_random",
        better="higher",
    ),
    Measure(
        "key_logit_share_random",
        "Logits in random subspaces",
        "The share of the logits' energy that has both operands in one random subspace, of an occupied block's rank.",
    ),
    moments=("analysed", "snapshots"),
)
def key_losses(subject: Subject, blocks: Sequence[int] | None = None) -> Readings:
    """What is the loss when the logits keep, or lose, their terms in the key blocks?

    Those terms are P_j L P_j, for the given blocks or by default the occupied ones.
    """
    group, n = subject.group, subject.group.order
    blocks = key_blocks(subject, blocks)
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
