"""The published matrix-product test: do the entries of ρ(ab) explain the neurons?

Each least-squares model needs only its design's inner products with itself and with the activations,
fold by fold. For the models that are functions of ab, those follow from sums by product.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from algebra.verified import Block, VerifiedGroup
from instruments.core.readings import PUBLISHED, Readings, Row, row
from instruments.core.spectra import ENERGY_FLOOR, Floats, Integers, block_basis, product_summer, sum_by_product
from instruments.core.subject import Site, Subject, instrument

FOLDS = 5
BILINEAR_WORK = 3e10  # pairs × columns²: admits every irrep of S5, and none above degree 3 at order 720
MAX_NUMBERS = 2**28  # pairs × neurons
RIDGE = 1e-9  # on orthonormal columns: picks the least-norm fit where a fold leaves them dependent

MEASURES = ("product_r2", "product_r2_bilinear", "product_r2_ceiling", "product_credited")


class Fit(NamedTuple):
    """Sums of squares that a model explains, over all neurons."""

    out_of_fold: float
    in_sample: float
    rank: int


def fit(grams: Sequence[Floats], moments: Floats) -> Fit:
    """From each fold's Qᵀ Q and Qᵀ X, where the design Q is orthonormal on the whole table."""
    whole, rank, explained = moments.sum(0), moments.shape[1], 0.0
    for gram, moment in zip(grams, moments, strict=True):
        slopes = cho_solve(cho_factor((1 + RIDGE) * np.eye(rank) - gram), whole - moment)
        explained += (slopes * (2 * moment - gram @ slopes)).sum()
    return Fit(explained, (whole**2).sum(), rank)


def ceiling(counts: Floats, sums: Floats) -> float:
    """What the other folds' means by product explain, from [fold, product] counts and sums."""
    explained = 0.0
    for count, summed in zip(counts[..., None], sums, strict=True):
        seen, rest = counts.sum(0)[:, None] - count, sums.sum(0) - summed
        means = np.where(seen > 0, rest / seen.clip(1), rest.sum(0) / seen.sum())
        explained += (means * (2 * summed - count * means)).sum()
    return explained


def bilinear_rank(block: Block) -> int:
    return 1 + block.rank * block.degree**2


def bilinear_design(group: VerifiedGroup, block: Block, pairs: Integers) -> Floats:
    """[pair, column]: an intercept and the products of an entry of ρ(a) with one of ρ(b), orthonormal."""
    n = group.order
    entries = block.basis
    if block.indicator == 0:
        entries = group.irreps[block.irreps[0]].matrices.reshape(n, -1) * np.sqrt(block.degree * 2**0.5 / n)
    terms = (entries[pairs // n, :, None] * entries[pairs % n, None, :]).reshape(len(pairs), -1)
    return np.hstack([np.full((len(pairs), 1), 1 / n), terms.view(np.float64)])


def judge(product: Fit, bilinear: Fit | None, top: float, total: float, pairs: int, neurons: int) -> Row:
    """One block's R² values and verdict. Without the bilinear fit it can only be refused."""
    r2 = product.out_of_fold / total
    cells = {"product_r2": r2, "product_r2_ceiling": top}
    promising = r2 >= 0.5 and top > 0 and r2 >= 0.9 * top
    if bilinear is None:
        return cells if promising else cells | {"product_credited": False}
    size = pairs * neurons
    bic, bic_bilinear = (
        size * np.log(max(total - model.in_sample, ENERGY_FLOOR * total) / size) + neurons * model.rank * np.log(size)
        for model in (product, bilinear)
    )
    return cells | {
        "product_r2_bilinear": bilinear.out_of_fold / total,
        "product_bic": bic,
        "product_bic_bilinear": bic_bilinear,
        "product_credited": promising and r2 >= bilinear.out_of_fold / total - 0.01 and bic < bic_bilinear,
    }


@instrument
def product_fits(subject: Subject, site: Site = "post") -> Readings:
    """Product, bilinear and ceiling R² for each block of degree 2 or more, by five-fold cross-validation."""
    group, n, width = subject.group, subject.group.order, subject.widths[site]
    prefix, suffix = PUBLISHED, "" if site == "post" else f"_{site}"
    names = [prefix + name + suffix for name in MEASURES]
    tested = [block for block in group.blocks if block.degree > 1]
    if not tested:
        return Readings().decline("the group is abelian, so it has no matrix irrep", *names)
    if not width:
        return Readings().decline("the model does not expose this site", *names)

    if n * n * width > MAX_NUMBERS:
        return Readings().decline("the table of activations is too large to fit at once", *names)

    folds = np.array_split(subject.rng("folds").permutation(n * n), FOLDS)
    summer = product_summer(group, folds)
    counts = summer.sum(1).reshape(FOLDS, n)
    # [pair, neuron], centred. Every model has an intercept, so centring changes no residual.
    target, sums, left = np.empty((n * n, width), np.float32), [], np.zeros(n)
    done = 0
    for table in subject.tables(site):
        left += ((group.basis.T @ table) ** 2).sum((0, 2))
        table -= table.mean((1, 2), keepdims=True)
        sums.append(sum_by_product(summer, table))
        target[:, done : done + len(table)] = table.reshape(len(table), -1).T
        done += len(table)
    total = float(np.einsum("pm,pm->", target, target, dtype=np.float64))
    if total <= ENERGY_FLOOR * left.sum():
        return Readings().decline("the activations are constant", *names)
    by_product = np.concatenate(sums, axis=-1)
    top = ceiling(counts, by_product) / total

    affordable = [block for block in tested if n**2 * bilinear_rank(block) ** 2 <= BILINEAR_WORK]
    inner: dict[int, list[tuple[Floats, Floats]]] = {block.index: [] for block in affordable}
    for fold in folds:
        observed = target[fold].astype(np.float64)
        for block in affordable:
            design = bilinear_design(group, block, fold)
            inner[block.index].append((design.T @ design, design.T @ observed))

    verdicts = {}
    for block in tested:
        basis = block_basis(group, [0, block.index]) / np.sqrt(n)
        product = fit([basis.T * count @ basis for count in counts], basis.T @ by_product)
        bilinear = None
        if block.index in inner:
            grams, moments = zip(*inner.pop(block.index), strict=True)
            bilinear = fit(grams, np.array(moments))
        verdicts[block.index] = judge(product, bilinear, top, total, n * n, width)

    readings = Readings()
    for block in group.blocks:
        cells = {prefix + key + suffix: cell for key, cell in verdicts.get(block.index, {}).items()}
        readings.blocks.append(row(block=block.index, **cells))
    energies = np.bincount(group.block_of_column, left)
    headline = verdicts[max(verdicts, key=lambda j: energies[j])].copy()
    headline.pop("product_credited", None)
    credits = [verdict.get("product_credited") for verdict in verdicts.values()]
    if any(credits) or None not in credits:
        headline["product_credited"] = any(credits)
    for measure, name in zip(MEASURES, names, strict=True):
        if measure in headline:
            readings.values[name] = float(headline[measure])
        else:
            readings.decline("the bilinear model of this block is too large to fit", name)
    return readings
