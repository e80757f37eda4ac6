"""Products of 16-bit integers, which x86 processors do twice as fast as those of floats.

A *word* is 32 bits that hold two such integers. Words, and the 32-bit sums of their products, travel in the float
vectors and arrays of `simd`, as bit patterns on which no float arithmetic is done.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from model.engines.fused.vectors.lowering import (
    FEATURES,
    FLOATS,
    HALF,
    INTEGERS,
    LANES,
    VECTOR,
    WIDE,
    address,
    bank_update,
    multiply_add,
    operation,
    pick,
    splat_from,
)

# Without VNNI, AVX-512 needs two instructions on the ports where floats need two as well.
INTEGERS_ARE_FASTER = ("+avx512vnni" if WIDE else "+avx2") in FEATURES

_SHORTS = ir.VectorType(ir.IntType(16), LANES)  # as many bits as one register, which is half of a vector
_WORDS = ir.VectorType(ir.IntType(32), HALF)


def _to_words(builder: ir.IRBuilder, low: ir.Value, high: ir.Value) -> ir.Value:
    """Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits."""
    count = low.type.count
    words = ir.VectorType(ir.IntType(32), count)
    low, high = (builder.bitcast(builder.fadd(x, x.type([1.5 * 2**23] * count)), words) for x in (low, high))
    return builder.or_(builder.and_(low, words([0xFFFF] * count)), builder.shl(high, words([16] * count)))


@intrinsic
def to_words(_: Any, x: Any, y: Any) -> Any:
    """Round x and y, and put each lane of both in one word."""
    return operation(VECTOR, [VECTOR] * 2, lambda builder, x, y: builder.bitcast(_to_words(builder, x, y), FLOATS))


@intrinsic
def store_rounded(_: Any, array: Any, offset: Any, x: Any) -> Any:
    """Round x, and store it as LANES / 2 words, of which word i holds lanes i and i + LANES / 2."""

    def emit(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value, x: ir.Value) -> None:
        words = _to_words(builder, pick(builder, x, x, range(HALF)), pick(builder, x, x, range(HALF, LANES)))
        builder.store(words, address(builder, data, offset, _WORDS), align=4)

    return operation(types.void, [array, types.intp, VECTOR], emit)


def _multiply_add(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, sums: ir.Value) -> ir.Value:
    if not INTEGERS_ARE_FASTER:  # never run, but it must compile
        return sums
    kind = ir.FunctionType(_WORDS, [_SHORTS] * 2)
    name = "llvm.x86.avx512.pmaddw.d.512" if WIDE else "llvm.x86.avx2.pmadd.wd"
    halves = []
    for start in (0, HALF):
        factors = [builder.bitcast(pick(builder, z, z, range(start, start + HALF)), _SHORTS) for z in (x, y)]
        halves.append(builder.call(get_or_insert_function(builder.module, kind, name), factors))
    products = pick(builder, halves[0], halves[1], range(LANES))
    return builder.bitcast(builder.add(builder.bitcast(sums, INTEGERS), products), FLOATS)


@intrinsic
def add_word_products(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """To each lane of bank[r], add the dot product of the word array[start + r * step] with that lane's word of x."""
    return bank_update(bank, array, splat_from, _multiply_add)


def _load_rounded(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> ir.Value:
    """A word, read as one integer, is 2^16 times its high half, to within that half's last bit."""
    words = builder.load(address(builder, data, offset, _WORDS), align=4)
    return builder.sitofp(pick(builder, builder.shl(words, _WORDS([16] * HALF)), words, range(LANES)), FLOATS)


@intrinsic
def add_rounded_products(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """As `add_products`, on 2^16 times the vectors that `store_rounded` wrote."""
    return bank_update(bank, array, _load_rounded, multiply_add)


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    return operation(VECTOR, [VECTOR], lambda builder, x: builder.sitofp(builder.bitcast(x, INTEGERS), FLOATS))
