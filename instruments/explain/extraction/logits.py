"""A network's logits on every pair, and their coordinates in the group's blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algebra.verified import InputError, VerifiedGroup
from instruments.core.instrument import shared
from instruments.core.spectra import ENERGY_FLOOR, Floats, Integers, Mask, block_energies, ranks
from instruments.core.subject import Singles, Subject
from instruments.explain.program import lead

KEPT_LOGITS = 2**26  # up to order 406 they are kept; above that, each reading runs the network again
SCORED_PAIRS = 4096
ROW_PAIRS = 4096  # pairs that are read at once
SURVEYED_LOGITS = 2**24  # all of them up to order 256; above that, a sample of the table's rows and columns
FEW_SLIPS = 0.01  # of the pairs: what a network that has grokked may get wrong
MOST_COLUMNS = 384  # of the basis. The coordinates are this many cubed: 226 MB


class Logits:
    """L[a, b, c], centred over c, since a shift of them all means nothing."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self.group = subject, subject.group
        self._kept = self._run(subject.all_pairs) if self.group.order**3 <= KEPT_LOGITS else None

    def _run(self, pairs: Integers) -> Singles:
        logits = np.concatenate([piece for _, piece in self._subject.logits(pairs)])
        finite = np.isfinite(logits).all(1)
        if not finite.all():
            a, b = divmod(int(pairs[finite.argmin()]), self.group.order)
            raise InputError(f"the logits of the pair ({a}, {b}) are not all finite numbers")
        return logits

    def of(self, pairs: Integers) -> Singles:
        """[pair, c]"""
        return self._run(pairs) if self._kept is None else self._kept[pairs]

    def rows(self) -> Iterator[tuple[Integers, Singles]]:
        """The whole table, a few values of a at a time: the pairs, and their logits [pair, c]."""
        n = self.group.order
        step = n * max(1, ROW_PAIRS // n)
        for start in range(0, n * n, step):
            pairs = np.arange(start, min(start + step, n * n))
            yield pairs, self.of(pairs)


@shared
def scored_logits(subject: Subject) -> tuple[Integers, Singles]:
    """The pairs on which the network itself is tested, and their logits [pair, c]. No other pair is run."""
    pairs = subject.scored[:SCORED_PAIRS]
    return pairs, np.concatenate([run.logits.numpy() for _, run in subject.passes.activations(pairs)])


@dataclass(frozen=True, eq=False)
class Spectrum:
    """All that extraction knows of a network. The true products play no part in it."""

    group: VerifiedGroup
    columns: Integers  # of the group's basis: those of the blocks that the logits use
    coordinates: Singles  # [column, column, column]: L contracted with those columns on all three axes, over `norm`
    norm: float  # of the centred logits, so that a squared coordinate is a share of their energy
    answers: Integers  # [pair]: the network's own
    leads: Floats  # [pair]: of its best logit over the next, over `norm`

    @cached_property
    def usual_lead(self) -> float:
        return float(np.median(self.leads))

    @cached_property
    def _repeated(self) -> Mask:
        """[line, pair]: the network repeats this answer in its row, or in its column, as no group's table does."""
        n = self.group.order
        lines = (line * n + self.answers for line in np.divmod(np.arange(n * n), n))
        return np.array([np.bincount(places)[places] > 1 for places in lines])

    @cached_property
    def is_nearly_latin(self) -> bool:
        """Whether its *slips*, the answers that are repeated both ways, are few enough for it to have grokked."""
        return bool(self._repeated.all(0).mean() <= FEW_SLIPS)

    @cached_property
    def confidence(self) -> Floats:
        """[pair]: how much it matters that a program gives this answer. It is the lead, as a share of the usual one.

        If the slips are few, no repeated answer counts: a program should not grow to learn them one by one.
        """
        confidence = np.minimum(self.leads / (self.usual_lead or 1), 1)
        return confidence * ~self._repeated.any(0) if self.is_nearly_latin else confidence

    @cached_property
    def basis(self) -> Floats:
        return self.group.basis[:, self.columns]

    @cached_property
    def block_of_column(self) -> Integers:
        return self.group.block_of_column[self.columns]

    @cached_property
    def blocks(self) -> list[int]:
        """Those that the logits use, without the constants."""
        return np.setdiff1d(self.block_of_column, [0]).tolist()

    def span(self, block: int) -> slice:
        """Where a block's columns stand in `coordinates`."""
        return slice(*np.searchsorted(self.block_of_column, [block, block + 1]))

    def core(self, block: int) -> Floats:
        """[rank, rank, rank]: the part of the logits that lies in one block as a function of a, of b and of c."""
        span = self.span(block)
        return self.coordinates[span, span, span].astype(float)

    def share(self, blocks: Sequence[int]) -> float:
        """The share of the logits' energy in some blocks' cores."""
        return float(sum((self.core(block) ** 2).sum() for block in blocks))

    def undecided(self, subgroup: Mask) -> float:
        """The share of the logits' energy that tells apart the candidates within a coset of a normal subgroup."""
        telling = [block for block in self.blocks if not self.group.blocks[block].kernel[subgroup].all()]
        return float(self._share_by_column[np.isin(self.block_of_column, telling)].sum())

    @cached_property
    def _share_by_column(self) -> Floats:
        return np.einsum("abc,abc->c", self.coordinates, self.coordinates).astype(float)


def read_spectrum(logits: Logits) -> Spectrum:
    """One pass over the table, which never holds all the logits of a large group."""
    group, n = logits.group, logits.group.order
    columns = np.flatnonzero(np.isin(group.block_of_column, _used_blocks(logits)))
    basis = np.ascontiguousarray(group.basis[:, columns], dtype=np.float32)
    by_row = np.empty((n, len(columns), len(columns)), dtype=np.float32)
    answers, leads, energy = np.empty(n * n, dtype=np.intp), np.empty(n * n), 0.0
    for pairs, chunk in logits.rows():
        answers[pairs], leads[pairs] = chunk.argmax(1), lead(chunk)
        energy += float(np.einsum("pc,pc->", chunk, chunk, dtype=float))
        by_row[pairs[::n] // n] = basis.T @ (chunk @ basis).reshape(-1, n, len(columns))
    norm = energy**0.5
    coordinates = np.tensordot(basis.T / (norm or 1), by_row, axes=1)
    return Spectrum(group, columns, coordinates, norm, answers, leads / (norm or 1))


def _used_blocks(logits: Logits) -> list[int]:
    """The constants, and the blocks with most energy along any axis, as many as fit."""
    group, n = logits.group, logits.group.order
    lines = np.random.default_rng(0).permutation(n)[: SURVEYED_LOGITS // n**2]
    energies = np.zeros((3, len(group.blocks)))
    for line in lines:
        at_a, at_b = logits.of(line * n + group.elements), logits.of(group.elements * n + line)
        for energy, functions in zip(energies, (at_b, at_a, at_a.T), strict=True):
            energy += block_energies(group, functions.astype(float)).sum(1)
    shares = (energies / (energies.sum(1, keepdims=True) + np.finfo(float).tiny)).max(0)
    used, room = [0], MOST_COLUMNS - 1
    for block in 1 + np.argsort(-shares[1:], kind="stable"):
        if shares[block] >= ENERGY_FLOOR and ranks(group)[block] <= room:
            used.append(int(block))
            room -= ranks(group)[block]
    return used
