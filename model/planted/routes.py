"""Known routes from a and b to ab, as circuits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from model.planted.circuit import Circuit, Floats

MARGIN = 10.0  # of the right logit over the next, in exact arithmetic
MAX_NEURONS = 50_000
ABSENT = 1e-6  # a permutation character's component in a block is either zero or far larger than this


def _embedding(group: VerifiedGroup, blocks: Iterable[int]) -> Floats:
    """The blocks' bases, scaled to equal energies."""
    chosen = [group.blocks[j] for j in blocks]
    return np.hstack([block.basis * np.sqrt(group.order / block.rank) for block in chosen])


def _gain(group: VerifiedGroup, character: Floats) -> float:
    """The factor that gives the logits character(a b c⁻¹) their margin."""
    return MARGIN / (character[group.identity] - np.delete(character, group.identity).max())


def _check_size(neurons: int) -> None:
    if neurons > MAX_NEURONS:
        raise InputError(f"this circuit needs {neurons:,} neurons or more; the limit is {MAX_NEURONS:,}")


def _triples(left: Floats, right: Floats, output: Floats) -> list[Floats]:
    """[element, term]: the factors of each term of tr(A B Cᵀ) = Σ A[i,k] B[k,j] C[i,j]."""
    i, k, j = np.indices(3 * left.shape[-1:]).reshape(3, -1)
    return [left[:, i, k], right[:, k, j], output[:, i, j]]


def irrep_circuit(group: VerifiedGroup, blocks: Sequence[int], seed: int = 0) -> Circuit:
    """Multiply ρ(a) by ρ(b) entry by entry in each block, and read out χ(a b c⁻¹).

    A product is 4xy = (x + y)² − (x − y)², and a square is a sum of ReLUs with evenly spaced knots: as
    many as bring every logit within a quarter of the margin. The seed turns the matrices' frames at
    random, so that the neurons favour no subgroup.

    >>> from model.planted import to_transformer
    >>> network = to_transformer(irrep_circuit(group, group.min_faithful_blocks))
    """
    if not set(blocks) <= set(range(1, len(group.blocks))) or not group.is_faithful(blocks):
        raise InputError(f"blocks {list(blocks)} are not a faithful set of non-trivial blocks of {group.label}")
    rng, blocks = np.random.default_rng(seed), sorted(set(blocks))
    _check_size(4 * sum(group.blocks[j].real_dim ** 3 for j in blocks))
    terms, character = [], np.zeros(group.order)
    for matrices in (group.blocks[j].real_matrices for j in blocks):
        u, v, w = np.linalg.qr(rng.standard_normal((3, *matrices.shape[1:]))).Q
        terms.append(_triples(u @ matrices @ v, v.T @ matrices @ w, u @ matrices @ w))
        character += matrices.trace(axis1=1, axis2=2)
    x, y, z = (np.hstack(factors) for factors in zip(*terms, strict=True))
    gain = _gain(group, character)
    exact = gain * character[group.table[:, group.inverse]]  # [product, output]

    knots = 1
    while True:
        _check_size(4 * knots * x.shape[1])
        step = 2 / knots  # |x ± y| ≤ 2, and s² ≈ 2 step Σ relu(|s| − t) over the midpoints t
        # Each term gets a neuron relu(±x ± y − t) for each pair of signs and each midpoint t.
        kinks = [(sx, sy, (knot + 0.5) * step) for sx in (1, -1) for sy in (1, -1) for knot in range(knots)]
        circuit = Circuit(
            _embedding(group, blocks),
            np.hstack([sx * x - t for sx, _, t in kinks]),
            np.hstack([sy * y for _, sy, _ in kinks]),
            np.vstack([sx * sy * gain * step / 2 * z.T for sx, sy, _ in kinks]),
        )
        errors = (np.abs(circuit.logits(a) - exact[group.table[a]]).max() for a in range(group.order))
        if all(error < MARGIN / 4 for error in errors):
            return circuit
        knots *= 2


def frequency_blocks(group: VerifiedGroup, frequencies: Sequence[int]) -> list[int]:
    """The blocks of a cyclic group that hold cos(2πkx/n), where x counts powers of its first generator."""
    if group.frequencies is None:
        raise InputError(f"{group.label} is not cyclic, so it has no frequencies")
    return [group.frequencies.index(min(k % group.order, -k % group.order)) for k in frequencies]


def fourier_circuit(group: VerifiedGroup, frequencies: Sequence[int], seed: int = 0) -> Circuit:
    """Add angles on a cyclic group. Its irreps are rotations, so this is `irrep_circuit` by another name."""
    return irrep_circuit(group, frequency_blocks(group, frequencies), seed)


def coset_circuit(group: VerifiedGroup, subgroups: Sequence[NDArray[np.bool_]]) -> Circuit:
    """Follow each coset xH through b and then a, and vote for every c that moves it the same way.

    A neuron fires when b takes coset j to coset k, and a takes k to i: that is, when each operand lies in
    one coset of a conjugate of H. Subgroups are masks over the elements; their cores must meet trivially.
    """
    _check_size(sum((group.order // int(members.sum())) ** 3 for members in subgroups))
    terms, character = [], np.zeros(group.order)
    for members in subgroups:
        coset_of = group.cosets(members, "left")
        _, representatives = np.unique(coset_of, return_index=True)
        moves = np.eye(len(representatives))[coset_of[group.table[:, representatives]]].mT  # [g, to, from]
        terms.append(_triples(moves, moves, moves))
        character += moves.trace(axis1=1, axis2=2)
    if (character == character[group.identity]).sum() > 1:
        raise InputError("the subgroups share a non-trivial core, so their cosets cannot name the product")
    x, y, z = (np.hstack(factors) for factors in zip(*terms, strict=True))
    blocks = [block.index for block in group.blocks[1:] if np.linalg.norm(character @ block.basis) > ABSENT]
    votes = _gain(group, character) * (z - z.mean(0)).T
    return Circuit(_embedding(group, blocks), x - 1, y, votes)  # for x and y of 0 or 1, relu(x − 1 + y) is xy


def power_circuit(
    group: VerifiedGroup, blocks: Sequence[int], prime: int, shift: int | None = None, used: bool = True
) -> Circuit:
    """An `irrep_circuit` whose embedding also holds a one-hot code of g^p, with half of the energy.

    If the code is `used`, a neuron for each value of (a^p, b^p) votes for the products of such pairs.
    With a `shift` t the code is that of (g t)^p. It has the same energy in every block, and is the
    negative control wherever it groups the elements differently.
    """
    base = irrep_circuit(group, blocks)
    powers = group.power(prime)[group.table[:, group.identity if shift is None else shift]]
    _, fibre_of = np.unique(powers, return_inverse=True)
    code = np.eye(fibre_of.max() + 1)[fibre_of]  # [element, fibre]
    if code.shape[1] == 1:
        raise InputError(f"g^{prime} is the same for every element of {group.label}")
    centred = code - code.mean(0)
    centred *= np.linalg.norm(base.embedding) / np.linalg.norm(centred)
    circuit = replace(base, embedding=np.hstack([base.embedding, centred]))
    if not used:
        return circuit
    of_a, of_b = np.indices(2 * code.shape[1:]).reshape(2, -1)
    _check_size(len(base.votes) + len(of_a))
    counts = np.zeros((code.shape[1], code.shape[1], group.order))
    np.add.at(counts, (fibre_of[:, None], fibre_of, group.table), 1)
    votes = MARGIN / 2 * (counts / counts.max(-1, keepdims=True))[of_a, of_b]  # too weak to outvote the base
    return replace(
        circuit,
        left=np.hstack([base.left, code[:, of_a] - 1]),
        right=np.hstack([base.right, code[:, of_b]]),
        votes=np.vstack([base.votes, votes]),
    )
