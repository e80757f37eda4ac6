"""Irreps in floating point, cut out of the regular representation."""

import numpy as np
from numpy.typing import NDArray

from algebra.group import Group

Matrices = NDArray[np.inexact]  # [element, row, column]


def unitary_irrep(group: Group, character: NDArray[np.inexact]) -> Matrices:
    """Matrices with the given character, by element. They are real if its type is."""
    degree = round(character[group.identity].real)
    projector = character.conj()[group.table[:, group.inverse]]
    sample = np.random.default_rng(0).standard_normal((group.order, degree**2))
    component = np.linalg.qr(projector @ sample).Q
    # Projecting once more removes what a badly conditioned sample let in.
    return one_copy(group, np.linalg.qr(projector @ component).Q, degree)


def one_copy(group: Group, component: NDArray[np.inexact], size: int) -> Matrices:
    """The left action on one irreducible subspace of an isotypic component [element, basis vector].

    A random self-adjoint right convolution commutes with that action, so its eigenspaces are such subspaces.
    """
    real, imaginary = np.random.default_rng(1).standard_normal((2, group.order))
    weights = real + 1j * imaginary if np.iscomplexobj(component) else real
    shifted = group.table[group.inverse]  # [g, x]: g⁻¹ x
    convolution = component.conj().T @ (weights + weights[group.inverse].conj())[shifted] @ component
    space = component @ np.linalg.eigh(convolution).eigenvectors[:, :size]
    dual, chunks = space.conj().T, np.array_split(shifted, -(-group.order // 64))
    return np.concatenate([dual @ space[chunk] for chunk in chunks])
