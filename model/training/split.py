"""Which pairs a network is trained on, and which can test it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algebra.verified import VerifiedGroup


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted positions a * n + b of pairs.

    A test pair is *leaked* when ab = ba and (b, a) is a training pair. The other test pairs are `clean`.
    """

    train: NDArray[np.int64]
    test: NDArray[np.int64]
    clean: NDArray[np.int64]

    @property
    def leak_fraction(self) -> float:
        return 1 - len(self.clean) / len(self.test)


def split_from_training_pairs(group: VerifiedGroup, train: NDArray[np.int64]) -> Split:
    """The split whose test set is every pair that is not at one of the given positions."""
    trained = np.zeros(group.table.shape, dtype=bool)
    trained.flat[train] = True
    leaked = trained.T & (group.table == group.table.T)
    return Split(np.flatnonzero(trained), np.flatnonzero(~trained), np.flatnonzero(~trained & ~leaked))


def draw_split(group: VerifiedGroup, seed: int, train_fraction: float = 0.8) -> Split:
    """A random split. Its training positions depend on the order alone, so a pair's members share them."""
    shuffled = np.random.default_rng(seed).permutation(group.order**2)
    return split_from_training_pairs(group, shuffled[: round(train_fraction * group.order**2)])
