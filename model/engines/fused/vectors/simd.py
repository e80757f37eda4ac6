"""Explicit float32 vectors for numba kernels.

Numba vectorises loops, but it will not keep a block of partial sums in registers, and that is where the
pair stage spends its time. A `Vector` is an LLVM vector, which LLVM lowers to whatever the processor has.
A *bank* is a tuple of vectors. Arrays are flat, and offsets into them are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from model.engines.fused.compiling import inlined
from model.engines.fused.vectors.lowering import (
    FLOATS,
    HALF,
    INTEGERS,
    LANES,
    VECTOR,
    WIDE,
    address,
    bank_update,
    load_from,
    multiply_add,
    offsets,
    operation,
    pick,
    repeated,
    splat_from,
)

# A bank of ROWS vectors, with its operands, fits the registers of AVX-512, AVX2 and NEON alike.
ROWS = 8 if WIDE else 6
ROW_BANK = (0,) * ROWS
# A stretch of one row that is held in registers: a power of two, as the number of neurons tends to be.
SPAN_BANK, ONE_VECTOR = (0,) * (8 if WIDE else 4), (0,)
SPAN = len(SPAN_BANK) * LANES


def _maximum(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", x, y), y, x)


def _reduce(builder: ir.IRBuilder, combine: Callable[..., ir.Value], x: ir.Value) -> ir.Value:
    """Combine a vector's lanes by halves, in a fixed order."""
    while half := x.type.count // 2:
        x = combine(builder, pick(builder, x, x, range(half)), pick(builder, x, x, range(half, 2 * half)))
    return builder.extract_element(x, ir.IntType(32)(0))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    return operation(VECTOR, [array, types.intp], load_from)


@intrinsic
def store(_: Any, array: Any, offset: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value, x: ir.Value) -> None:
        builder.store(x, address(builder, data, offset), align=4)

    return operation(types.void, [array, types.intp, VECTOR], emit)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return operation(VECTOR, [types.float32], repeated)


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z"""
    return operation(VECTOR, [VECTOR] * 3, multiply_add)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    """A NaN in x survives, so a seed that diverges is noticed."""
    return operation(VECTOR, [VECTOR] * 2, _maximum)


@intrinsic
def choose(_: Any, test: Any, x: Any, y: Any) -> Any:
    """x where the test is positive, and y elsewhere."""

    def emit(builder: ir.IRBuilder, test: ir.Value, x: ir.Value, y: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", test, FLOATS(None)), x, y)

    return operation(VECTOR, [VECTOR] * 3, emit)


@intrinsic
def total(_: Any, x: Any) -> Any:
    return operation(types.float32, [VECTOR], lambda builder, x: _reduce(builder, ir.IRBuilder.fadd, x))


@intrinsic
def largest(_: Any, x: Any) -> Any:
    return operation(types.float32, [VECTOR], lambda builder, x: _reduce(builder, _maximum, x))


@intrinsic
def transpose(_: Any, source: Any, start: Any, step: Any, target: Any, to: Any, stride: Any) -> Any:
    """target[to + j * stride + i] = source[start + i * step + j], for i and j below HALF."""
    kind = ir.VectorType(ir.FloatType(), HALF)
    in_turn = [lane + part for lane in range(HALF) for part in (0, HALF)]

    def emit(builder: ir.IRBuilder, source: Any, start: Any, step: Any, target: Any, to: Any, stride: Any) -> None:
        rows = [builder.load(address(builder, source, at, kind), align=4) for at in offsets(builder, start, step, HALF)]
        for _ in range(HALF.bit_length() - 1):  # each round is a riffle shuffle of all the entries
            halves = zip(rows[: HALF // 2], rows[HALF // 2 :], strict=True)
            rows = [pick(builder, x, y, lanes) for x, y in halves for lanes in (in_turn[:HALF], in_turn[HALF:])]
        for row, at in zip(rows, offsets(builder, to, stride, HALF), strict=True):
            builder.store(row, address(builder, target, at, kind), align=4)

    return operation(types.void, [source, types.intp, types.intp, target, types.intp, types.intp], emit)


@intrinsic
def zero_bank(_: Any, like: Any) -> Any:
    """As many zero vectors as the tuple `like` has items. A tuple's length is known when compiling."""
    bank = types.UniTuple(VECTOR, len(like))
    return operation(bank, [like], lambda _, items: [FLOATS(None)] * len(items))


@intrinsic
def splat_bank(_: Any, like: Any, array: Any, start: Any, step: Any) -> Any:
    """splat(array[start + r * step]), for each item r of the tuple `like`."""

    def emit(builder: ir.IRBuilder, items: list, data: ir.Value, start: ir.Value, step: ir.Value) -> list:
        return [splat_from(builder, data, at) for at in offsets(builder, start, step, len(items))]

    return operation(types.UniTuple(VECTOR, len(like)), [like, array, types.intp, types.intp], emit)


@intrinsic
def load_bank(_: Any, like: Any, array: Any, start: Any) -> Any:
    """Neighbouring vectors from array[start] on, one for each item of the tuple `like`."""

    def emit(builder: ir.IRBuilder, items: list, data: ir.Value, start: ir.Value) -> list:
        return [load_from(builder, data, at) for at in offsets(builder, start, start.type(LANES), len(items))]

    return operation(types.UniTuple(VECTOR, len(like)), [like, array, types.intp], emit)


@intrinsic
def add_scaled(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """bank[r] + array[start + r * step] * x, for each r."""
    return bank_update(bank, array, splat_from, multiply_add)


@intrinsic
def add_products(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """bank[r] + load(array, start + r * step) * x, for each r."""
    return bank_update(bank, array, load_from, multiply_add)


@inlined
def add_bank(array: Any, start: int, step: int, bank: Any) -> None:
    """Add bank[r] to the vector at array[start + r * step], for each r."""
    for row in range(len(bank)):
        store(array, start + row * step, load(array, start + row * step) + bank[row])


@intrinsic
def add_totals(_: Any, array: Any, start: Any, step: Any, bank: Any) -> Any:
    """array[start + r * step] += total(bank[r]), for each r. The sums share their shuffles and additions."""

    def emit(builder: ir.IRBuilder, data: ir.Value, start: ir.Value, step: ir.Value, parts: list) -> None:
        count, span = len(parts), HALF  # each sum is spread over `span` lanes of a register
        parts = [builder.fadd(pick(builder, x, x, range(HALF)), pick(builder, x, x, range(HALF, LANES))) for x in parts]
        while span > 1:
            span //= 2
            halves = [[lane for lane in range(LANES) if lane // span % 2 == half] for half in (0, 1)]
            parts = [
                builder.fadd(*(pick(builder, x, y, lanes) for lanes in halves))
                for x, y in zip(parts[::2], [*parts[1::2], parts[-1]], strict=False)
            ]
        for row, at in enumerate(offsets(builder, start, step, count)):
            found, place = builder.extract_element(parts[row // HALF], step.type(row % HALF)), builder.gep(data, [at])
            builder.store(builder.fadd(builder.load(place), found), place)

    return operation(types.void, [array, types.intp, types.intp, bank], emit)


def _overload_arithmetic(symbol: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    compiled = intrinsic(lambda _, x, y: operation(VECTOR, [VECTOR] * 2, emit))
    overload(symbol)(lambda x, y: (lambda x, y: compiled(x, y)) if x == y == VECTOR else None)


_overload_arithmetic(operator.add, ir.IRBuilder.fadd)
_overload_arithmetic(operator.sub, ir.IRBuilder.fsub)
_overload_arithmetic(operator.mul, ir.IRBuilder.fmul)
_overload_arithmetic(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def _low_bits_as_exponent(_: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        return builder.bitcast(builder.shl(builder.bitcast(x, INTEGERS), INTEGERS([23] * LANES)), FLOATS)

    return operation(VECTOR, [VECTOR], emit)


@inlined
def exp(x: Any) -> Any:
    """exp(x) for x <= 0, as 2^k exp(r) with |r| <= ln(2) / 2. It is exactly 0 below -87.7."""
    x = maximum(x, splat(-88.0))
    # Adding 1.5 * 2^23 rounds to a whole number, and leaves k + 127, the exponent field, in the low bits.
    shifter = splat(1.5 * 2**23 + 127)
    shifted = fma(x, splat(1.4426950408889634), shifter)
    k = shifted - shifter
    r = fma(k, splat(2.12194440e-4), fma(k, splat(-0.693359375), x))  # ln 2 in two parts
    series = splat(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = fma(series, r, splat(coefficient))
    return series * _low_bits_as_exponent(shifted)
