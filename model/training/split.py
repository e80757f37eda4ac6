"""Which pairs a network is trained on, and which can test it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from model.settings import Settings

# Guessing gets all of k clean pairs right once in n^k tries. A split can tell grokking from luck only where
# those odds are at least these. That asks for 7 clean pairs at order 4, 4 at order 10, and 2 from order 100.
ODDS_AGAINST_LUCK = 10_000


@dataclass(frozen=True, eq=False, repr=False)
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

    def __repr__(self) -> str:
        return f"<Split: {len(self.train):,} training pairs, {len(self.test):,} test pairs, {len(self.clean):,} clean>"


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


def seed_split(group: VerifiedGroup, settings: Settings, seed: int) -> Split:
    """The split that a new run of this seed trains on. One too small to tell grokking from luck is refused."""
    split_seed, fraction = settings.split_seed(seed), settings.train_fraction
    split = draw_split(group, split_seed, fraction)
    too_small = f"{group.label} is too small for train_fraction {fraction}: seed {seed} would have"
    if not len(split.train):
        raise InputError(f"{too_small} no training pair")
    needed = fewest_clean_pairs(group.order)
    if len(split.clean) >= needed:
        return split
    lower = (tenths / 10 for tenths in range(9, 0, -1) if tenths / 10 < fraction)
    enough = next((x for x in lower if len(draw_split(group, split_seed, x).clean) >= needed), None)
    advice = "Choose a larger group" if enough is None else f"Lower train_fraction to {enough} or less"
    pairs = "1 clean test pair" if len(split.clean) == 1 else f"{len(split.clean)} clean test pairs"
    raise InputError(f"{too_small} {pairs}, and it takes {needed} to tell grokking from luck. {advice}")


def fewest_clean_pairs(order: int) -> int:
    """How many clean pairs it takes to tell grokking from luck in a group of this order."""
    return math.ceil(math.log10(ODDS_AGAINST_LUCK) / math.log10(max(order, 2)))
