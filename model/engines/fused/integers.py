"""Products of 16-bit integers, which x86 processors do twice as fast as those of floats.

A *word* is 32 bits that hold two such integers. Words, and the 32-bit sums of their products, travel in the float
vectors and arrays of `simd`, as bit patterns on which no float arithmetic is done.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from model.engines.fused.lowering import (
    FEATURES,
    FLOATS,
    INTEGERS,
    LANES,
    VECTOR,
    WIDE,
    bank_update,
    operation,
    pick,
    splat_from,
)

# Without VNNI, AVX-512 needs two instructions on the ports where floats need two as well.
INTEGERS_ARE_FASTER = ("+avx512vnni" if WIDE else "+avx2") in FEATURES

_SHORTS = ir.VectorType(ir.IntType(16), LANES)  # as many bits as one register, which is half of a vector
_HALF = LANES // 2


def _rounded(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits."""
    return builder.trunc(builder.bitcast(builder.fadd(x, FLOATS([1.5 * 2**23] * LANES)), INTEGERS), _SHORTS)


@intrinsic
def store_rounded(_: Any, array: Any, offset: Any, x: Any) -> Any:
    """Round x, and store it as LANES / 2 words."""

    def emit(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value, x: ir.Value) -> None:
        builder.store(_rounded(builder, x), builder.bitcast(builder.gep(data, [offset]), _SHORTS.as_pointer()), align=4)

    return operation(types.void, [array, types.intp, VECTOR], emit)


@intrinsic
def to_words(_: Any, x: Any, y: Any) -> Any:
    """Round x and y, and put each lane of both in one word."""

    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        in_turn = [lane + part for lane in range(LANES) for part in (0, LANES)]
        return builder.bitcast(pick(builder, _rounded(builder, x), _rounded(builder, y), in_turn), FLOATS)

    return operation(VECTOR, [VECTOR] * 2, emit)


def _multiply_add(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, sums: ir.Value) -> ir.Value:
    if not INTEGERS_ARE_FASTER:  # never run, but it must compile
        return sums
    kind = ir.FunctionType(ir.VectorType(ir.IntType(32), _HALF), [_SHORTS] * 2)
    name = "llvm.x86.avx512.pmaddw.d.512" if WIDE else "llvm.x86.avx2.pmadd.wd"
    halves = []
    for start in (0, _HALF):
        factors = [builder.bitcast(pick(builder, z, z, range(start, start + _HALF)), _SHORTS) for z in (x, y)]
        halves.append(builder.call(get_or_insert_function(builder.module, kind, name), factors))
    products = pick(builder, halves[0], halves[1], range(LANES))
    return builder.bitcast(builder.add(builder.bitcast(sums, INTEGERS), products), FLOATS)


@intrinsic
def add_word_products(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """To each lane of bank[r], add the dot product of the word array[start + r * step] with that lane's word of x."""
    return bank_update(bank, array, splat_from, _multiply_add)


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    return operation(VECTOR, [VECTOR], lambda builder, x: builder.sitofp(builder.bitcast(x, INTEGERS), FLOATS))
