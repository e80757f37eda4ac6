"""The logits as functions of the word a b c⁻¹, and of its rotations b c⁻¹ a and c⁻¹ a b.

For one pair, the map from the output c to any of these words is a bijection. So every pair has the same design,
and a least-squares fit to functions of a word needs only the mean logit at each of the word's values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.instrument import Undefined
from instruments.core.spectra import Floats, Integers
from instruments.core.subject import Subject

# The three fits share their class functions, so their joint normal equations are singular. Eigenvalues below this
# share of the largest are those of the shared directions.
SHARED_DIRECTIONS = 1e-9


class Profile(NamedTuple):
    """The centred logits of some pairs."""

    pairs: Integers
    means: Floats  # [rotation, value]: the mean logit where the word has that value; a b c⁻¹ comes first
    energy: float  # the mean over the pairs of the logits' sum of squares


def profile(subject: Subject, pairs: Integers, rotations: bool = True) -> Profile:
    """The profile for a b c⁻¹, and with `rotations` for the other two words, which differ unless G is abelian."""
    group, n = subject.group, subject.group.order
    table, over = group.table, group.table[:, group.inverse]  # over[x, c] is x c⁻¹
    under = table[group.inverse].T  # under[x, c] is c⁻¹ x
    rotations = rotations and not group.is_abelian
    sums, energy = np.zeros((3 if rotations else 1, n)), 0.0
    for piece, logits in subject.logits(pairs):
        a, b, products = piece // n, piece % n, subject.products[piece]
        words = [over[products]]
        if rotations:
            words += [table[over[b], a[:, None]], under[products]]
        weights = logits.astype(float).ravel()
        sums += [np.bincount(word.ravel(), weights, n) for word in words]
        energy += weights @ weights
    if not energy:
        raise Undefined("the logits are flat")
    return Profile(pairs, sums / len(pairs), energy / len(pairs))


def character_parts(group: VerifiedGroup) -> Floats:
    """[part, block, element]: Re χ and Im χ as unit vectors. Im χ is zero unless the block is complex."""
    characters = np.array([block.irrep.character for block in group.blocks])
    is_complex = np.array([[block.indicator == 0] for block in group.blocks])
    return np.array([characters.real, characters.imag * is_complex]) * np.sqrt((1 + is_complex) / group.order)


def _mean_conjugation(group: VerifiedGroup, conjugators: Integers) -> Floats:
    """[w, v]: the share of the conjugators x for which x⁻¹ w x is v."""
    n = group.order
    images = group.table[group.table[group.inverse], group.elements[:, None]]  # [x, w]
    shares = np.bincount(conjugators, minlength=n) / len(conjugators)
    matrix = np.zeros((n, n))
    np.add.at(matrix, (group.elements, images), shares[:, None])
    return matrix


def rotation_shares(group: VerifiedGroup, logits: Profile) -> Floats:
    """[block]: the R² of one joint fit to the block's functions of all three words.

    The second word is the first conjugated by a, the third is the second conjugated by b, and so the third is the
    first conjugated by ab. Those conjugations give the inner products between the words' features. They keep
    each block to itself, so each block has its own small fit. On all pairs they leave only class functions in common.
    """
    a, b = np.divmod(logits.pairs, group.order)
    conjugations = [_mean_conjugation(group, x) for x in (a, group.table[a, b], b)] if len(logits.means) > 1 else []
    explained = np.zeros(len(group.blocks))
    for block in group.blocks:
        moments = logits.means @ block.basis  # [rotation, column]
        if block.degree == 1:  # all its functions are class functions
            explained[block.index] = moments[0] @ moments[0]
            continue
        by_a, by_ab, by_b = (block.basis.T @ conjugation @ block.basis for conjugation in conjugations)
        same = np.eye(block.rank)
        gram = np.block([[same, by_a, by_ab], [by_a.T, same, by_b], [by_ab.T, by_b.T, same]])
        slopes = np.linalg.pinv(gram, SHARED_DIRECTIONS, hermitian=True) @ moments.ravel()
        explained[block.index] = slopes @ moments.ravel()
    return explained / logits.energy


def nested_fits(group: VerifiedGroup, blocks: Sequence[int], characters: Floats, entries: Floats) -> dict[str, float]:
    """Three R² over some blocks and the two gains between them, from what each block's features add.

    A perfect group has no linear character, and so no gain over them.
    """
    r2_linear = characters[[j for j in blocks if group.blocks[j].degree == 1]].sum()
    r2_characters, r2_entries = characters[list(blocks)].sum(), entries[list(blocks)].sum()
    fits = {"r2_linear": r2_linear, "r2_characters": r2_characters, "r2_entries": r2_entries}
    if any(block.degree == 1 for block in group.blocks[1:]):
        fits["gain_over_abelianisation"] = r2_characters - r2_linear
    return fits | {"gain_over_characters": r2_entries - r2_characters}
