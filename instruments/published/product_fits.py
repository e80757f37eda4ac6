"""The published matrix-product test: do the entries of ρ(ab) explain the neurons?

Each least-squares model needs only its design's inner products with itself and with the activations,
fold by fold. For the models that are functions of ab, those follow from sums by product.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algebra.verified import Block, VerifiedGroup
from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import PUBLISHED, Measure
from instruments.core.readings import Readings, Row, row
from instruments.core.spectra import (
    ENERGY_FLOOR,
    Floats,
    Integers,
    Mask,
    block_basis,
    product_summer,
    sum_by_block,
    sum_by_product,
)
from instruments.core.subject import Singles, Site, Subject

FOLDS = 5
BILINEAR_WORK = 3e10  # pairs × columns²: admits every irrep of S5, and none above degree 3 at order 720
MAX_NUMBERS = 2**28  # pairs × neurons
MOMENT_NUMBERS = 2**22  # pairs × neurons whose bilinear moments are taken at once
RIDGE = 1e-9  # on orthonormal columns: picks the least-norm fit where a fold leaves them dependent

# A block is credited if its product model has the lower BIC of the two, and an R² that meets all three of these.
LEAST_R2 = 0.5
LEAST_SHARE_OF_CEILING = 0.9
MOST_BEHIND_BILINEAR = 0.01

# The sites that are fitted: the suffix of their measures, and their name in words.
SITES: dict[Site, tuple[str, str]] = {"post": ("", "after the activation"), "pre": ("_pre", "before the activation")}

# By measure: its label, and its meaning with a gap for the site.
MEASURES = {
    "product_r2": (
        "Product R²",
        "The share of the neurons' variance {} that the entries of ρ(ab) explain on unseen pairs, for the strongest "
        "irrep ρ of degree 2 or more.",
    ),
    "product_r2_bilinear": (
        "Bilinear R²",
        "The share of the neurons' variance {} that all products of an entry of ρ(a) with an entry of ρ(b) explain.",
    ),
    "product_r2_ceiling": (
        "Ceiling of the product R²",
        "The share of the neurons' variance {} that the best function of ab explains.",
    ),
    "product_credited": (
        "Product credited",
        "This is 1 if, for some irrep, the entries of ρ(ab) explain half of the neurons' variance {} and do about as "
        "well as both the bilinear fit and the ceiling, and otherwise 0.",
    ),
}
COLUMNS = {
    "product_r2": "The R² {} of the block's product fit.",
    "product_r2_bilinear": "The R² {} of its bilinear fit.",
    "product_r2_ceiling": "The R² {} of the best function of ab.",
    "product_bic": "The Bayesian information criterion {} of its product fit.",
    "product_bic_bilinear": "The Bayesian information criterion {} of its bilinear fit.",
    "product_credited": "Whether the block is credited {} with a matrix product.",
}


def _measures() -> Iterator[Measure]:
    for suffix, where in SITES.values():
        for name, (label, meaning) in MEASURES.items():
            question = "Product" if name + suffix == "product_r2" else None
            yield Measure(
                PUBLISHED + name + suffix, f"{label} {where}, published", meaning.format(where), question=question
            )


def _columns() -> dict[str, str]:
    return {
        PUBLISHED + name + suffix: meaning.format(where)
        for suffix, where in SITES.values()
        for name, meaning in COLUMNS.items()
    }


class Fit(NamedTuple):
    """Sums of squares that a model explains, over all neurons."""

    out_of_fold: float
    in_sample: float
    rank: int


def fit(grams: Sequence[Floats], moments: Floats) -> Fit:
    """From each fold's Qᵀ Q and Qᵀ X, where the design Q is orthonormal on the whole table."""
    from scipy.linalg import cho_factor, cho_solve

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


def matrix_entries(block: Block) -> NDArray[Any]:
    """[element, entry]: those of ρ, real or complex, scaled so that `bilinear_design` is orthonormal."""
    if block.indicator != 0:
        return block.basis
    n = len(block.basis)
    # An entry has the squared norm n / degree. The √2 is for the real and imaginary parts of a product of two.
    return block.irrep.matrices.reshape(n, -1) * np.sqrt(block.degree * 2**0.5 / n)


def bilinear_design(block: Block, pairs: Integers) -> Floats:
    """[pair, column]: an intercept, and the products of an entry of ρ(a) with one of ρ(b)."""
    entries = matrix_entries(block)
    n = len(entries)
    terms = (entries[pairs // n, :, None] * entries[pairs % n, None, :]).reshape(len(pairs), -1)
    return np.hstack([np.full((len(pairs), 1), 1 / n), terms.view(np.float64)])


def bilinear_moments(blocks: Sequence[Block], target: Singles, in_fold: Mask) -> list[Floats]:
    """For each block, [column, neuron]: one fold's inner products of `bilinear_design` with the target.

    The target is [a, b, neuron] and the fold is [a, b]. Summing over b first, and then over a, spares the design.
    """
    n, _, neurons = target.shape
    entries = [matrix_entries(block) for block in blocks]
    of_b = np.hstack([np.full((n, 1), 1 / n), *(np.ascontiguousarray(each).view(np.float64) for each in entries)])
    over_b = np.array([of_b[bs].T @ target[a, bs] for a, bs in enumerate(in_fold)])  # [a, entry of ρ(b), neuron]
    intercept, start, moments = over_b[:, :1].sum(0), 1, []
    for of_a, block in zip(entries, blocks, strict=True):
        mine = over_b[:, start : start + block.rank]
        start += block.rank
        if block.indicator == 0:  # real and imaginary parts alternate, there and in the design
            sums = np.tensordot(of_a, mine[:, 0::2] + 1j * mine[:, 1::2], (0, 0))
            sums = np.stack([sums.real, sums.imag], axis=2)
        else:
            sums = np.tensordot(of_a, mine, (0, 0))
        moments.append(np.vstack([intercept, sums.reshape(-1, neurons)]))
    return moments


def judge(product: Fit, bilinear: Fit | None, ceiling_r2: float, total: float, pairs: int, neurons: int) -> Row:
    """One block's R² values and verdict. Without the bilinear fit it can only be refused."""
    r2 = product.out_of_fold / total
    cells = {"product_r2": r2, "product_r2_ceiling": ceiling_r2}
    promising = r2 >= LEAST_R2 and ceiling_r2 > 0 and r2 >= LEAST_SHARE_OF_CEILING * ceiling_r2
    if bilinear is None:
        return cells if promising else cells | {"product_credited": False}

    def bic(model: Fit) -> float:
        size, residual = pairs * neurons, max(total - model.in_sample, ENERGY_FLOOR * total)
        return size * np.log(residual / size) + neurons * model.rank * np.log(size)

    r2_bilinear = bilinear.out_of_fold / total
    return cells | {
        "product_r2_bilinear": r2_bilinear,
        "product_bic": bic(product),
        "product_bic_bilinear": bic(bilinear),
        "product_credited": promising and r2 >= r2_bilinear - MOST_BEHIND_BILINEAR and bic(product) < bic(bilinear),
    }


def bilinear_fits(
    group: VerifiedGroup, blocks: Sequence[Block], target: Singles, folds: Sequence[Integers]
) -> dict[int, Fit]:
    """By block, for those whose bilinear model is small enough to fit."""
    n = group.order
    affordable = [block for block in blocks if n**2 * bilinear_rank(block) ** 2 <= BILINEAR_WORK]
    masks = [np.isin(np.arange(n * n), fold).reshape(n, n) for fold in folds]
    some_neurons = np.array_split(target.reshape(n, n, -1), -(-target.size // MOMENT_NUMBERS), axis=-1)
    found = [[bilinear_moments(affordable, some, mask) for mask in masks] for some in some_neurons]
    fits = {}
    for place, block in enumerate(affordable):
        designs = (bilinear_design(block, fold) for fold in folds)
        moments = np.concatenate([[by_block[place] for by_block in by_fold] for by_fold in found], axis=-1)
        fits[block.index] = fit([design.T @ design for design in designs], moments)
    return fits


def judge_blocks(subject: Subject, site: Site) -> tuple[dict[int, Row], int]:
    """The verdict on each block of degree 2 or more, and the one among them with the most energy."""
    group, n, width = subject.group, subject.group.order, subject.widths[site]
    if not width:
        raise Undefined("the model does not expose this site")
    if n * n * width > MAX_NUMBERS:
        raise Undefined("the table of activations is too large to fit at once")

    folds = np.array_split(subject.rng("folds").permutation(n * n), FOLDS)
    summer = product_summer(group, folds)
    counts = summer.sum(1).reshape(FOLDS, n)
    # Every model has an intercept, so centring the target changes no residual.
    # Every fit sums its squares over the neurons, so their compact channels serve as well.
    target = np.empty((n * n, subject.compact_width(site)), np.float32)  # [pair, channel]
    sums, left_energy, done = [], np.zeros(n), 0
    for table in subject.tables(site, compact=True):
        left_energy += ((group.basis.T @ table) ** 2).sum((0, 2))
        table -= table.mean((1, 2), keepdims=True)
        sums.append(sum_by_product(summer, table))
        target[:, done : done + len(table)] = table.reshape(len(table), -1).T
        done += len(table)
    total = float(np.einsum("pm,pm->", target, target, dtype=np.float64))
    if total <= ENERGY_FLOOR * left_energy.sum():
        raise Undefined("the activations are constant")
    by_product = np.concatenate(sums, axis=-1)  # [fold, product, neuron]
    ceiling_r2 = ceiling(counts, by_product) / total

    tested = [block for block in group.blocks if block.degree > 1]
    bilinear, verdicts = bilinear_fits(group, tested, target, folds), {}
    for block in tested:
        basis = block_basis(group, [0, block.index]) / np.sqrt(n)
        product = fit([basis.T * count @ basis for count in counts], basis.T @ by_product)
        verdicts[block.index] = judge(product, bilinear.get(block.index), ceiling_r2, total, n * n, width)
    energies = sum_by_block(group, left_energy)
    return verdicts, max(verdicts, key=lambda index: energies[index])


def _headline(verdicts: dict[int, Row], strongest: int) -> Row:
    """The strongest block's fits, with the credit of any block. Credit is open while a block's verdict is."""
    headline = {name: cell for name, cell in verdicts[strongest].items() if name != "product_credited"}
    credits = [verdict.get("product_credited") for verdict in verdicts.values()]
    if any(credits) or None not in credits:
        headline["product_credited"] = any(credits)
    return headline


@instrument(*_measures(), reading="published", needs=("neurons",), columns={"blocks": _columns()})
def product_fits(subject: Subject) -> Readings:
    """Do the entries of ρ(ab) explain the neurons as well as richer models do, under five-fold cross-validation?"""
    if subject.group.is_abelian:
        raise Undefined("the group is abelian, so it has no matrix irrep")
    readings = Readings(blocks=[row(block=block.index) for block in subject.group.blocks])
    for site, (suffix, _) in SITES.items():
        try:
            verdicts, strongest = judge_blocks(subject, site)
        except Undefined as reason:
            readings.decline(str(reason), *(PUBLISHED + name + suffix for name in MEASURES))
            continue
        for index, verdict in verdicts.items():
            readings.blocks[index] |= row(**{PUBLISHED + name + suffix: cell for name, cell in verdict.items()})
        headline = _headline(verdicts, strongest)
        for name in MEASURES:
            if name in headline:
                readings.record(PUBLISHED, **{name + suffix: headline[name]})
            else:
                readings.decline("the bilinear model of this block is too large to fit", PUBLISHED + name + suffix)
    return readings
