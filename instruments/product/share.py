"""Where in the network does the product ab form?"""

import numpy as np

from instruments.core.readings import Readings, rows
from instruments.core.spectra import (
    ENERGY_FLOOR,
    Floats,
    product_summer,
    ranks,
    ratio,
    sum_by_block,
    sum_by_product,
)
from instruments.core.subject import Site, Subject, instrument
from instruments.occupancy import occupied_blocks

SITE_NAMES: dict[Site, str] = {"pre": "pre", "post": "post", "mlp_logits": "logits"}
NO_SPLIT = "no split was given, so no pair is known to be held out"


def site_energies(subject: Subject, site: Site) -> tuple[Floats, Floats, Floats]:
    """By block, as shares of the site's energy: X_j, its function-of-ab part, and that part held out.

    The function-of-ab part of X_j is the part in block j of F(g), the mean of X over the pairs with
    product g. The held-out value multiplies the training pairs' estimate of F by the test pairs', so it
    counts only a pattern that carries over. Without a split it is zero.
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
    return diagonal / total, sum_by_block(group, product) / total, sum_by_block(group, held_out) / total


@instrument
def product_share(subject: Subject, blocks: tuple[int, ...] | None = None) -> Readings:
    """The share of X_j = P_j X P_j that is a function of ab, at three sites, by block and pooled.

    The pool is the given blocks, by default the occupied ones, less those of rank 1: their share is
    always 1. Beside it stand the shares of unstructured activations and of shared-index products.
    """
    group, readings, sizes = subject.group, Readings(), ranks(subject.group)
    pool = [j for j in (occupied_blocks.on(subject) if blocks is None else blocks) if sizes[j] > 1]
    dims = np.array([block.real_dim for block in group.blocks])
    columns = {"product_null": 1 / sizes, "product_shared_index": 1 / dims, "product_has_power": dims < sizes}
    for site, name in SITE_NAMES.items():
        share, held_out_share = f"product_share_{name}", f"product_share_{name}_heldout"
        names = (share, f"product_null_{name}", f"product_shared_index_{name}", held_out_share)
        if not subject.widths[site]:
            readings.decline("the model does not expose this site", *names)
            continue
        energy, product, held_out = site_energies(subject, site)
        columns[f"product_energy_{name}"] = energy
        energy = np.append(0, energy[1:])  # the trivial block has no share
        columns[share] = ratio(product, energy, ENERGY_FLOOR)
        total = energy[pool].sum()
        readings.record(**{f"product_energy_{name}": total})
        if not pool:
            readings.decline("every block has rank 1, where any interaction is a function of ab", *names)
        elif total <= ENERGY_FLOOR:
            readings.decline("the operands do not interact within these blocks at this site", *names)
        else:
            parts = (product, energy / sizes, energy / dims, held_out)
            readings.record(**{key: part[pool].sum() / total for key, part in zip(names, parts, strict=True)})
        if subject.split is not None:
            columns[held_out_share] = ratio(held_out, energy, ENERGY_FLOOR)
        elif held_out_share in readings.values:
            del readings.values[held_out_share]
            readings.decline(NO_SPLIT, held_out_share)
    readings.blocks = rows("block", **columns)
    return readings.record(product_has_power=(dims < sizes)[pool].any())
