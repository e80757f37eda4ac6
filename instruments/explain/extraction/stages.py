"""Sorting terms into the stages of a sieve, and asking whether a stage makes its cut."""

from collections.abc import Sequence

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.spectra import Floats, Integers, Mask
from instruments.explain.program import Program, Scorer, Stage, Term, chunks, credit

SAMPLED_PAIRS = 2**14  # every pair up to order 128
# The share of the way from chance to perfection at which a stage counts as learnt: 95% for a choice of two. While a
# network memorises, its early stages hover a little below 100%, and a stricter line would date them far too late.
LEARNT = 0.9


class Cut:
    """The choice that a stage faces: which coset of `after` holds ab, among those within ab·before."""

    def __init__(self, group: VerifiedGroup, before: Mask, after: Mask) -> None:
        self._table, self.coset_of = group.table, group.cosets(after)
        self.leaders = np.unique(self.coset_of, return_index=True)[1]  # [coset]: one of its elements
        rivals = self.leaders[before[self.leaders] & ~after[self.leaders]]
        self._steps = np.append(group.identity, rivals)

    @property
    def choices(self) -> int:
        return len(self._steps)

    def is_learnt(self, accuracy: float) -> bool:
        """Whether an accuracy on this cut is most of the way from chance to perfection."""
        return bool(accuracy >= LEARNT + (1 - LEARNT) / self.choices)

    def survivors(self, coset_scores: Floats, pairs: Integers) -> Floats:
        """From scores [pair, coset] to [pair, choice]: those of the cosets that are left, the right one first."""
        cosets = self.coset_of[self._table[self._table.ravel()[pairs, None], self._steps]]
        return np.take_along_axis(coset_scores, cosets, axis=1)

    def made_by_scores(self, coset_scores: Floats, pairs: Integers) -> Floats:
        """[pair]: whether the right coset scores highest. A tie shares the credit."""
        return credit(self.survivors(coset_scores, pairs), np.zeros(len(pairs), dtype=np.intp))

    def made_by_logits(self, logits: np.ndarray, pairs: Integers) -> Floats:
        """The same for a network: whether its own best answer, among the candidates that are left, is in the coset."""
        return self.made_by_scores(self.best_in_cosets(logits), pairs)

    def best_in_cosets(self, logits: np.ndarray) -> Floats:
        """From [pair, c] to [pair, coset]."""
        return logits[:, np.argsort(self.coset_of)].reshape(len(logits), len(self.leaders), -1).max(2)

    def accuracy(self, terms: Sequence[Term], pairs: Integers) -> float:
        """The share of pairs on which some terms make the cut. Their votes must be constant on its cosets."""
        scorer = Scorer.of(terms, len(self._table))
        votes = scorer.votes[self.leaders].T
        runs = chunks(pairs, len(self.leaders))
        return float(sum(self.made_by_scores(scorer.products(run) @ votes, run).sum() for run in runs) / len(pairs))


def sample_of_pairs(order: int) -> Integers:
    """In rising order, and the same each time."""
    return np.sort(np.random.default_rng(0).choice(order**2, min(order**2, SAMPLED_PAIRS), replace=False))


def stage_accuracy(group: VerifiedGroup, stage: Stage, pairs: Integers | None = None) -> float:
    """On the given pairs, or all. It is exactly 1 only if the stage makes its cut on every one, with no tie."""
    pairs = np.arange(group.order**2) if pairs is None else pairs
    return Cut(group, stage.before, stage.after).accuracy(stage.terms, pairs)


def into_stages(group: VerifiedGroup, terms: Sequence[Term]) -> Program:
    """Arrange the terms along a chain of normal subgroups. This describes them, and changes no score."""
    stages, before, waiting = [], np.ones(group.order, dtype=bool), list(terms)
    while before.sum() > 1:
        stage = _next_stage(group, before, waiting)
        stages.append(stage)
        before, waiting = stage.after, [term for term in waiting if term not in stage.terms]
    return Program(tuple(joined(group, stages)))


def _stage(group: VerifiedGroup, before: Mask, after: Mask, waiting: Sequence[Term]) -> Stage:
    """The stage that takes every waiting term whose vote cannot tell the elements of a coset of `after` apart."""
    terms = [term for term in waiting if all(group.blocks[j].kernel[after].all() for j in term.blocks[2])]
    blocks = dict.fromkeys(term.main_block for term in terms if term.main_block is not None)
    return Stage(tuple(blocks), tuple(sorted(terms, key=lambda term: term.main_block is None)), before, after)


def _next_stage(group: VerifiedGroup, before: Mask, waiting: Sequence[Term]) -> Stage:
    """Prefer a block of low degree, then a small cut, then a strong core: the first that makes its cut, if any does.

    The terms come with the strongest core's first. When no key block is left, the rest of the way is one stage.
    """
    blocks = [group.blocks[j] for j in dict.fromkeys(term.main_block for term in waiting) if j is not None]
    blocks.sort(key=lambda block: (block.degree, -np.count_nonzero(before & block.kernel)))
    cuts = {(before & block.kernel).tobytes(): before & block.kernel for block in blocks}
    options = [_stage(group, before, after, waiting) for after in cuts.values()]
    if not options:
        return _stage(group, before, group.mask([group.identity]), waiting)
    pairs = sample_of_pairs(group.order)
    return next((stage for stage in options if stage_accuracy(group, stage, pairs) == 1), options[0])


def joined(group: VerifiedGroup, stages: list[Stage]) -> list[Stage]:
    """Join a stage that fails on some pair with the fewest next ones that mend it, if there are such.

    So in a program that multiplies correctly, every stage makes its cut on every pair.
    """
    found, start = [], 0
    while start < len(stages):
        unions = (_union(group, stages[start:stop]) for stop in range(start + 1, len(stages) + 1))
        holding = (
            (count, union)
            for count, union in enumerate(unions, start=1)
            if stage_accuracy(group, union, sample_of_pairs(group.order)) == 1
            and (group.order**2 <= SAMPLED_PAIRS or stage_accuracy(group, union) == 1)
        )
        count, stage = next(holding, (1, stages[start]))
        found.append(stage)
        start += count
    return found


def _union(group: VerifiedGroup, stages: list[Stage]) -> Stage:
    return _stage(group, stages[0].before, stages[-1].after, [term for stage in stages for term in stage.terms])
