"""Networks that run a known sieve, and one that is a known ρ-set circuit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algebra.verified import Block, InputError, VerifiedGroup
from model.architectures import Network
from model.planted.circuit import Circuit, Floats, to_mlp

Mask = NDArray[np.bool_]

GAIN = 5.0  # of the last stage
# By indicator: the real multiplications in one product of two real, complex or quaternion numbers, and their degree.
_FIELD_PRODUCTS = {1: (1, 1), 0: (3, 1), -1: (8, 2)}


class PlantedSieve(NamedTuple):
    """A network, and what `explain` should find in it."""

    network: Network
    blocks: tuple[int, ...]  # one for each stage
    candidates: tuple[int, ...]  # left after each
    terms: tuple[int, ...]  # enough to write each; for a real block, no fewer will do


def cutting_blocks(group: VerifiedGroup) -> list[int]:
    """Blocks of rising degree, each of which makes a new cut, down to one candidate."""
    blocks, left = [], np.ones(group.order, dtype=bool)
    for block in sorted(group.blocks[1:], key=lambda block: (block.degree, -block.kernel.sum())):
        if not block.kernel[left].all():
            blocks.append(block.index)
            left = left & block.kernel
    return blocks


def planted_sieve(group: VerifiedGroup, blocks: Sequence[int], seed: int = 0) -> PlantedSieve:
    """An MLP that squares, in which each block in turn cuts the candidates down to a coset of its kernel.

    A stage scores xᵀρ(abc⁻¹)v, one matrix entry and not the trace, so it takes d² products and not d³. The part of x
    that differs from v is invisible among the candidates that earlier stages leave, and misleads elsewhere. If the
    blocks are not faithful, the network is left unable to tell the last candidates apart.

    >>> from algebra.verified import catalogue_group
    >>> sieve = planted_sieve(catalogue_group(8, 3), [1, 2, 4])
    >>> sieve.candidates, sieve.terms
    ((4, 2, 1), (1, 1, 4))
    """
    rng, before = np.random.default_rng(seed), np.ones(group.order, dtype=bool)
    stages, candidates = [], []
    for block in (group.blocks[j] for j in blocks):
        if block.kernel[before].all():
            raise InputError(f"block {block.index} makes no cut that the blocks before it have not made")
        stages.append(_stage(block, before, rng))
        before = before & block.kernel
        candidates.append(int(before.sum()))

    left, right, votes, overshoot = [], [], [], 0.0
    for stage in reversed(stages):
        gain = max(GAIN, 2 * overshoot / stage.margin)  # so that the later stages cannot overrule this one
        overshoot += gain * stage.overshoot
        for sign in (1, -1):  # 4xy = (x + y)² − (x − y)²
            left.append(stage.left)
            right.append(sign * stage.right)
            votes.append(sign * gain / 4 * stage.votes.T)
    embedding = np.hstack([group.blocks[j].basis for j in blocks]) * group.order**0.5
    network = to_mlp(Circuit(embedding, np.hstack(left), np.hstack(right), np.vstack(votes)))
    terms = tuple(_term_count(group.blocks[j]) for j in blocks)
    return PlantedSieve(replace(network, activation="quadratic"), tuple(blocks), tuple(candidates), terms)


class _Stage(NamedTuple):
    left: Floats  # [element, product]
    right: Floats
    votes: Floats
    margin: float  # by which it prefers the right coset, among the candidates that are left
    overshoot: float  # by which it may prefer any other candidate


def _stage(block: Block, before: Mask, rng: np.random.Generator) -> _Stage:
    matrices, size = block.real_matrices, block.real_dim
    v, stray = rng.standard_normal((2, size))
    v /= np.linalg.norm(v)
    seen = matrices[before] @ v
    stray -= seen.T @ np.linalg.lstsq(seen.T, stray, rcond=1e-9)[0]
    x = v + stray / max(np.linalg.norm(stray), 1e-6)
    scores = matrices @ v @ x
    # xᵀρ(a)ρ(b)ρ(c)ᵀv is the sum over k and j of (xᵀρ(a))[k] · ρ(b)[k, j] · (vᵀρ(c))[j].
    k, j = np.indices((size, size)).reshape(2, -1)
    margin = 1 - scores[before & ~block.kernel].max()
    return _Stage((x @ matrices)[:, k], matrices[:, k, j], (v @ matrices)[:, j], margin, scores.max() - 1)


def _term_count(block: Block) -> int:
    products, degree = _FIELD_PRODUCTS[block.indicator]
    return products * (block.degree // degree) ** 2


def rho_set_circuit(
    group: VerifiedGroup, block: int, subgroup: Mask, v: Floats | None = None, seed: int = 0
) -> Circuit:
    """A neuron for each pair (x, y) of points: it reads xᵀρ(a)v − vᵀρ(b)y, and writes −xᵀρ(c)y.

    The points are the images of a vector that `subgroup` fixes, and v is by default one drawn at random. Only the
    block's own share of the answer is computed, so the circuit alone need not multiply.
    """
    matrices = group.blocks[block].real_matrices
    strengths, directions = np.linalg.eigh(matrices[subgroup].mean(0))
    if strengths[-1] < 0.5:
        raise InputError(f"the subgroup fixes no vector of block {block}")
    points = matrices[np.unique(group.cosets(subgroup), return_index=True)[1]] @ directions[:, -1]
    if v is None:  # made of the points, so that the circuit does not depend on the irrep's basis
        v = np.random.default_rng(seed).standard_normal(len(points)) @ points / np.sqrt(len(points))
    x, y = points[np.indices((len(points), len(points))).reshape(2, -1)]
    votes = -np.einsum("ki,cij,kj->kc", x, matrices, y)
    return Circuit(group.blocks[block].basis, matrices @ v @ x.T, -(v @ matrices @ y.T), votes)
