"""Sums of squares over a site's whole table of activations, from which several instruments take their readings."""

from typing import NamedTuple

import numpy as np

from instruments.core.instrument import shared
from instruments.core.spectra import Floats, product_summer, sum_by_block, sum_by_product
from instruments.core.subject import Site, Subject


@shared
def operand_grams(subject: Subject) -> Floats:
    """[side, element, element]: inner products of the pre-activations' rows, and of their columns."""
    n = subject.group.order
    grams = np.zeros((2, n, n))
    for table in subject.tables("pre"):
        for gram, lines in zip(grams, (table.mT.reshape(-1, n), table.reshape(-1, n)), strict=True):
            gram += lines.T @ lines
    return grams


class Interactions(NamedTuple):
    """By block j, as shares of a site's energy. X_j = P_j X P_j is the part with both operands in block j."""

    energy: Floats  # of X_j
    product: Floats  # of the part of X_j that is a function of ab
    held_out: Floats  # of as much of that part as carries over from training pairs to test pairs; 0 without a split


@shared
def interaction_sums(subject: Subject, site: Site) -> Interactions:
    """The function-of-ab part of X_j is the part in block j of F(g), the mean of X over the pairs with product g.

    The held-out value multiplies the training pairs' estimate of F by the test pairs'.
    """
    group, split, n = subject.group, subject.split, subject.group.order
    summer = product_summer(group, [subject.all_pairs] if split is None else [split.train, split.test])
    energy, product, cross = np.zeros((n, n)), np.zeros(n), np.zeros(n)
    for table in subject.tables(site):
        spectrum = group.basis.T @ (table.reshape(-1, n) @ group.basis).reshape(table.shape)
        energy += np.einsum("cab,cab->ab", spectrum, spectrum)
        # Terms in one operand alone add nothing to F, but would add noise to its two estimates.
        table -= table.mean(1, keepdims=True)
        table -= table.mean(2, keepdims=True)
        sums = group.basis.T @ sum_by_product(summer, table)  # [subset, column, channel]
        product += (sums.sum(0) ** 2).sum(1) / n
        cross += sums.prod(0).sum(1) / n
    held_out = np.zeros(n)
    if split is not None:
        # Scale up to all pairs of distinct pairs, and add the terms that pair a pair with itself.
        held_out = cross * n**2 * (n**2 - 1) / (len(split.train) * len(split.test)) + energy[1:, 1:].sum() / n**2
    diagonal = sum_by_block(group, sum_by_block(group, energy), axis=1).diagonal()
    total = energy.sum() or 1.0
    return Interactions(diagonal / total, sum_by_block(group, product) / total, sum_by_block(group, held_out) / total)
