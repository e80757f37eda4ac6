"""The account that a program is set beside: each key block gives its whole share of the answer, as χ(abc⁻¹)."""

from collections.abc import Sequence

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.instrument import shared
from instruments.core.spectra import Floats, Integers, block_basis, cell_means, project
from instruments.core.subject import Subject
from instruments.explain.extraction.search import extracted


@shared
def error_profile(subject: Subject) -> Floats:
    """[z]: the mean logit of the candidate ab·z, over all pairs."""
    group, total = subject.group, np.zeros(subject.group.order)
    for pairs, logits in extracted.on(subject).logits.rows():
        total += np.take_along_axis(logits, group.table[subject.products[pairs]], axis=1).sum(0, dtype=float)
    return total / group.order**2


def fitted_characters(group: VerifiedGroup, profile: Floats, blocks: Sequence[int]) -> Floats:
    """[z]: the sum of the blocks' characters of z = (ab)⁻¹c that fits the logits best."""
    return project(block_basis(group, blocks), cell_means(group.class_of, profile))


def character_scores(group: VerifiedGroup, characters: Floats, pairs: Integers, block: int, moved: Integers) -> Floats:
    """[pair, c]: the account's logits when one block sees moved[g] in place of each element g."""
    a, b = np.divmod(pairs, group.order)
    own = project(group.blocks[block].basis, characters)
    errors = group.table[group.inverse]  # [product, c]
    return (characters - own)[errors][group.table[a, b]] + own[errors][group.table[moved[a], moved[b]]]
