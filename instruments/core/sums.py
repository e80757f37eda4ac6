"""Sums over a site's whole table of activations, from which several instruments take their readings."""

from typing import NamedTuple

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.instrument import shared
from instruments.core.spectra import Floats, Integers, ranks, sum_by_block, sum_of_squares
from instruments.core.subject import Singles, Site, Subject


@shared
def operand_grams(subject: Subject) -> Floats:
    """[side, element, element]: inner products of the pre-activations' rows, and of their columns."""
    n = subject.group.order
    left, right = grams = np.zeros((2, n, n))
    for table in subject.tables("pre", compact=True):
        columns, rows = table.mT.reshape(-1, n), table.reshape(-1, n)
        left += columns.T @ columns
        right += rows.T @ rows
    return grams


def operand_means(subject: Subject) -> Floats:
    """[element, side, neuron]: the mean pre-activation given the left operand, and given the right."""
    chunks = [np.array([table.mean(2), table.mean(1)]) for table in subject.tables("pre", compact=True)]
    means = np.concatenate(chunks, axis=1).transpose(2, 0, 1)
    return subject.in_channels("pre", means)


class Interactions(NamedTuple):
    """By block j, as shares of a site's energy. X_j = P_j X P_j is the part with both operands in block j."""

    energy: Floats  # of X_j
    product: Floats  # of the part of X_j that is a function of ab
    held_out: Floats  # of as much of that part as carries over from training pairs to test pairs; 0 without a split
    chance: Floats  # of the function of ab that it would have if the site's whole interaction were noise


def _gathered(table: Singles, partners: Integers) -> Singles:
    """[channel, a, g]: the table's entries at the pairs whose positions are partners[a, g]."""
    return table.reshape(len(table), -1).take(partners, axis=1, mode="clip")  # clipping saves the bounds check


class _BlockEnergies:
    """Adds up ‖P_j X P_j‖² over chunks [channel, a, b], by taking the blocks' bases to both operands."""

    def __init__(self, group: VerifiedGroup) -> None:
        self._basis, block_ranks = group.basis.astype(np.float32), ranks(group)
        self.energies = np.zeros(len(block_ranks))
        # For each rank: its blocks, their columns [block, rank], and their bases [block, element, rank].
        self._by_rank = []
        for rank in np.unique(block_ranks):
            blocks = np.flatnonzero(block_ranks == rank)
            columns = np.flatnonzero(np.isin(group.block_of_column, blocks)).reshape(-1, rank)
            self._by_rank.append((blocks, columns, self._basis[:, columns].transpose(1, 0, 2).copy()))

    def add(self, table: Singles) -> None:
        by_left = (self._basis.T @ table).transpose(1, 0, 2)  # [column, channel, b]
        for blocks, columns, bases in self._by_rank:
            cores = by_left[columns].reshape(len(blocks), -1, table.shape[-1]) @ bases
            self.energies[blocks] += np.einsum("jik,jik->j", cores, cores)


@shared
def interaction_sums(subject: Subject, site: Site) -> Interactions:
    """The function-of-ab part of X_j is the part in block j of F(g), the mean of X over the pairs with product g.

    The held-out value multiplies the training pairs' estimate of F by the test pairs'.

    In an abelian group, a complex block's X_j is its function of ab plus its function of ab⁻¹, and in a real block
    those two are one. So sums by ab⁻¹ give its energy, and no matrix product is needed.
    """
    group, split, n = subject.group, subject.split, subject.group.order
    row_starts = n * group.elements[:, None].astype(np.int64)
    with_product = row_starts + group.table[group.inverse]  # [a, g]: the pair (a, b) with ab = g
    with_quotient = row_starts + group.table[group.inverse].T  # [a, g]: the pair (a, b) with ab⁻¹ = g
    is_test = np.isin(with_product, [] if split is None else split.test).astype(np.float32)
    even_weights = np.full(n, 1 / n, dtype=np.float32)

    by_product, test_by_product, by_quotient = [], [], []  # chunks [channel, g]
    both_operands, one_operand, constant = 0.0, 0.0, 0.0  # the energies of three kinds of term
    blocks = _BlockEnergies(group)
    for table in subject.single_tables(site, compact=True):
        # Terms in one operand alone add nothing to F, but would add noise to its two estimates.
        given_a = table @ even_weights
        table = table - given_a[:, :, None]
        given_b = even_weights @ table
        table -= given_b[:, None, :]
        both_operands += sum_of_squares(table)
        one_operand += n * (sum_of_squares(given_a) + sum_of_squares(given_b))  # the constant is in given_a
        constant += n**2 * sum_of_squares(given_a @ even_weights)

        entries = _gathered(table, with_product)
        by_product.append(n * even_weights @ entries)
        if split is not None:
            test_by_product.append(np.einsum("cag,ag->cg", entries, is_test))
        if group.is_abelian:
            by_quotient.append(n * even_weights @ _gathered(table, with_quotient))
        else:
            blocks.add(table)

    def inner_products(first: Floats, second: Floats) -> Floats:
        """[block]: the inner product there of two functions of a word, from their sums [channel, g] by its value."""
        return sum_by_block(group, np.einsum("ck,ck->k", first @ group.basis, second @ group.basis)) / n

    sums = np.vstack(by_product)
    product, energy = inner_products(sums, sums), blocks.energies
    if group.is_abelian:
        quotient_sums = np.vstack(by_quotient)
        energy = product + np.where(ranks(group) == 2, inner_products(quotient_sums, quotient_sums), 0)
    energy[0] = constant
    held_out = np.zeros(len(energy))
    chance = ranks(group) * both_operands / n**2
    if split is not None:
        # Scale up to all pairs of distinct pairs, and add the terms that pair a pair with itself.
        test_sums = np.vstack(test_by_product)
        scale = n**2 * (n**2 - 1) / (len(split.train) * len(split.test))
        held_out = scale * inner_products(sums - test_sums, test_sums) + chance
    total = both_operands + one_operand or 1.0
    return Interactions(energy / total, product / total, held_out / total, chance / total)
