"""A proof, in integers, that a table is the character table.

Modulo a prime ideal above p, the rows are shown to be orthonormal eigenvectors of one class sum with distinct
eigenvalues. So there they equal the irreducible characters. Each Galois automorphism is shown to permute the
columns as it permutes those of the true table, so they are equal modulo every prime above p, and hence modulo
p. The coefficients on both sides are far below p / 2. The two tables are therefore equal.
"""

import numpy as np

from algebra.arrays import positions, row_keys
from algebra.characters import CharacterTable, class_convolution
from algebra.errors import BrokenLaw
from algebra.numbers import unit_generators

_ATTEMPTS = 12  # at a class sum with distinct eigenvalues; one fails with probability below 1/16


def check_characters(characters: CharacterTable) -> None:
    group, ring, entries = characters.group, characters.ring, characters.entries
    count, keys = len(group.class_sizes), row_keys(characters.values)
    if entries.shape != (count, count) or len(np.unique(keys)) != len(keys):
        raise BrokenLaw("the character table needs one row and column per class, and each value only once")
    if characters.values[entries[:, 0], 1:].any() or (characters.degrees < 1).any():
        raise BrokenLaw("a character's degree is not a positive integer")

    for unit in unit_generators(group.order):
        image = positions(keys, row_keys(ring.combine(characters.values, unit)))
        if (image[entries] != entries[:, group.power_map(unit)]).any():
            raise BrokenLaw(f"Galois law: χ(g^{unit}) is not the conjugate of χ(g) for every character")

    rows, prime = characters.residues, ring.prime
    gram = ring.residue_product(rows * group.class_sizes % prime, rows[:, group.power_map(-1)].T)
    broken = gram != group.order * np.eye(count, dtype=np.int64)
    if broken.any():
        first, second = (characters.names[x] for x in np.argwhere(broken)[0])
        raise BrokenLaw(f"orthogonality fails between the characters {first} and {second}")

    rng = np.random.default_rng(0)
    inverse_degrees = np.array([pow(degree, -1, prime) for degree in characters.degrees.tolist()])
    for _ in range(_ATTEMPTS):
        convolution = class_convolution(group, rng.integers(prime, size=count)) % prime
        images = ring.residue_product(rows, convolution.T)
        eigenvalues = images[:, 0] * inverse_degrees % prime
        if (images != eigenvalues[:, None] * rows % prime).any():
            break
        if len(np.unique(eigenvalues)) == count:
            return
    raise BrokenLaw("the rows are orthogonal, but they are not the eigenvectors of the class algebra")
