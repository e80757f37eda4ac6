"""The heart of a matrix product: one block of it, summed in registers."""

from typing import Any

from model.engines.fused.compiling import inlined
from model.engines.fused.vectors.arrays import Floats
from model.engines.fused.vectors.simd import ROW_BANK, add_scaled, load, zero_bank


@inlined
def block(left: Floats, at: int, down: int, along: int, right: Floats, to: int, step: int, terms: int) -> Any:
    """A ROWS x LANES block of a matrix product.

    Entry (r, k) of the left factor is left[at + r * down + k * along]; row k of the right one starts at
    right[to + k * step].
    """
    bank = zero_bank(ROW_BANK)
    for k in range(terms):
        bank = add_scaled(bank, left, at + k * along, down, load(right, to + k * step))
    return bank
