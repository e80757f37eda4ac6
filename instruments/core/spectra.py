"""Linear algebra on functions of the group, shared by the instruments.

A *table* is an array [channel, a, b]: a site's activations on every pair.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from algebra.verified import VerifiedGroup

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]

# A share of the energy below this may be nothing but float32 rounding, which is near 1e-14.
ENERGY_FLOOR = 1e-10


def ranks(group: VerifiedGroup) -> Integers:
    """[block]: how many dimensions it spans."""
    return np.bincount(group.block_of_column)


def sum_by_block(group: VerifiedGroup, by_column: Floats, axis: int = 0) -> Floats:
    """Add up, block by block, an array with one entry per column of the basis."""
    sizes = ranks(group)
    return np.add.reduceat(by_column, np.cumsum(sizes) - sizes, axis=axis)


def block_energies(group: VerifiedGroup, functions: Floats) -> Floats:
    """[element, k] to [block, k]: the squared norm of each function's part in each block."""
    return sum_by_block(group, (group.basis.T @ functions) ** 2)


def block_basis(group: VerifiedGroup, blocks: Iterable[int]) -> Floats:
    """[element, rank]: an orthonormal basis of the blocks' sum."""
    return group.basis[:, np.isin(group.block_of_column, list(blocks))]


def project(basis: Floats, functions: Floats) -> Floats:
    return basis @ (basis.T @ functions)


def random_basis(rng: np.random.Generator, order: int, rank: int, centred: bool = False) -> Floats:
    """An orthonormal basis of a uniformly random subspace: of all functions, or of those with mean zero."""
    gaussian = rng.standard_normal((order, rank))
    if centred:
        gaussian -= gaussian.mean(0)
    return np.linalg.qr(gaussian).Q


def cell_means(cell_of: Integers, functions: Floats) -> Floats:
    """Replace each function by its mean on each cell of a partition of the elements."""
    together = cell_of[:, None] == cell_of
    return (together / together.sum(1, keepdims=True)) @ functions


def product_summer(group: VerifiedGroup, subsets: Sequence[Integers]) -> "csr_array":
    """The matrix [subset * product, pair] that adds up each subset's pairs with the same product."""
    from scipy.sparse import csr_array

    n, products = group.order, group.table.ravel().astype(np.int64)
    targets = np.concatenate([number * n + products[pairs] for number, pairs in enumerate(subsets)])
    entries = np.ones(len(targets)), (targets, np.concatenate(subsets))
    return csr_array(entries, shape=(len(subsets) * n, n * n))


def sum_by_product(summer: "csr_array", table: Floats) -> Floats:
    """[channel, a, b] to [subset, product, channel]."""
    channels, order, _ = table.shape
    return (summer @ table.reshape(channels, -1).T).reshape(-1, order, channels)


def ratio(part: Floats, whole: Floats, floor: float = 0.0) -> Floats:
    """part / whole, and NaN where the whole is not above the floor."""
    return part / np.where(whole > floor, whole, np.nan)


def total_variation(energies: Floats, block_ranks: NDArray[np.number]) -> float:
    """The distance, from 0 to 1, between the blocks' shares of the energy and their shares of the rank."""
    return float(np.abs(energies / energies.sum() - block_ranks / block_ranks.sum()).sum() / 2)


def sum_of_squares(array: NDArray[np.floating]) -> float:
    """Rows are summed in the array's own precision, and their totals in float64."""
    return float(np.einsum("...i,...i->...", array, array).sum(dtype=float))
