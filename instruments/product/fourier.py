"""The progress measures of Nanda et al. (2023), with blocks in the place of frequencies."""

from collections.abc import Sequence

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings
from instruments.core.spectra import Integers, block_basis, random_basis, sum_of_squares
from instruments.core.subject import Singles, Subject
from instruments.occupancy import key_blocks


class RunningLoss:
    """Cross-entropy on some pairs, of logits that arrive a few outputs at a time.

    The right logit is kept apart from its rivals, so that a loss near zero is not lost in float32 rounding.
    """

    def __init__(self, subject: Subject, pairs: Integers) -> None:
        self._pairs, self._labels = pairs, subject.products[pairs]
        counts = np.bincount(self._labels, minlength=subject.group.order)
        self._by_label = np.split(np.argsort(self._labels), counts.cumsum())  # [output]: the pairs that it answers
        self._right = np.zeros(len(pairs))
        self._top = np.full(len(pairs), np.finfo(np.float32).min)  # the largest rival so far
        self._rivals = np.zeros(len(pairs), dtype=np.float32)  # the sum of exp(rival - top)
        self._seen = 0

    def add(self, table: Singles) -> None:
        """Take in the next outputs' logits [output, a, b]."""
        logits = table.reshape(len(table), -1).take(self._pairs, axis=1, mode="clip")
        answered = np.concatenate(self._by_label[self._seen : self._seen + len(table)])
        outputs = self._labels[answered] - self._seen
        self._right[answered] = logits[outputs, answered]
        logits[outputs, answered] = -np.inf
        top = np.maximum(self._top, logits.max(0))
        logits -= top
        self._rivals = self._rivals * np.exp(self._top - top) + np.exp(logits, out=logits).sum(0)
        self._top, self._seen = top, self._seen + len(table)

    def mean(self) -> float:
        rivals = self._top + np.log(self._rivals, dtype=float)
        return float(np.logaddexp(0, rivals - self._right).mean())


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
    group, blocks = subject.group, key_blocks(subject, blocks)
    owners = group.block_of_column[np.isin(group.block_of_column, blocks)]
    same_block = owners[:, None] == owners
    bases = {
        "": block_basis(group, blocks).astype(np.float32),
        "_random": random_basis(subject.rng("key"), group.order, len(owners), centred=True).astype(np.float32),
    }
    train = subject.all_pairs if subject.split is None else subject.split.train
    restricted = {suffix: RunningLoss(subject, np.sort(subject.scored)) for suffix in bases}
    excluded = {suffix: RunningLoss(subject, train) for suffix in bases}
    key_energy, total = dict.fromkeys(bases, 0.0), 0.0
    for table in subject.single_tables("logits"):
        total += sum_of_squares(table)
        constant = table.mean((1, 2), keepdims=True)
        for suffix, basis in bases.items():
            cores = basis.T @ table @ basis * same_block
            key_energy[suffix] += sum_of_squares(cores)
            key_terms = basis @ cores @ basis.T
            excluded[suffix].add(table - key_terms)
            key_terms += constant
            restricted[suffix].add(key_terms)

    readings = Readings()
    for suffix in bases:
        readings.values[f"restricted_loss{suffix}"] = restricted[suffix].mean()
        readings.values[f"excluded_loss{suffix}"] = excluded[suffix].mean()
        readings.values[f"key_logit_share{suffix}"] = key_energy[suffix] / (total or 1)
    return readings
