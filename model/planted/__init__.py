"""Networks whose weights are written down, so that their algorithm is known. Each has accuracy 1."""

from model.planted.circuit import Circuit, to_mlp, to_transformer
from model.planted.routes import (
    coset_circuit,
    fourier_circuit,
    frequency_blocks,
    irrep_circuit,
    power_circuit,
)

__all__ = [
    "Circuit",
    "coset_circuit",
    "fourier_circuit",
    "frequency_blocks",
    "irrep_circuit",
    "power_circuit",
    "to_mlp",
    "to_transformer",
]
