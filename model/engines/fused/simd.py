"""Explicit float32 vectors for numba kernels.

Numba vectorises loops, but it will not keep a block of partial sums in registers, and that is where the
pair stage spends its time. A `Vector` is an LLVM vector, which LLVM lowers to whatever the processor has.
A *bank* is a tuple of vectors. Arrays are flat, and offsets into them are not checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, njit, types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_WIDE = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
# A bank of ROWS vectors, with its operands, fits the registers of AVX-512, AVX2 and NEON alike.
LANES, ROWS = (32, 8) if _WIDE else (16, 6)

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(f"Vector{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, _FLOATS)


VECTOR = Vector()


def _operation(result: types.Type, arguments: Sequence[types.Type], emit: Callable[..., Any]) -> Any:
    """What an intrinsic returns: its signature, and code that calls `emit(builder, *operands)`.

    An array reaches `emit` as a pointer to its data, and a tuple as a list, which `emit` may also return.
    """

    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, values: Sequence[ir.Value]) -> Any:
        operands = []
        for kind, value in zip(arguments, values, strict=True):
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            operands.append(unpack_tuple(builder, value) if isinstance(kind, types.UniTuple) else value)
        emitted = emit(builder, *operands)
        return context.make_tuple(builder, result, emitted) if isinstance(emitted, list) else emitted

    return result(*arguments), generate


def _address(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


def _load(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.load(_address(builder, data, offset), align=4)


def _splat(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _splat_from(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> ir.Value:
    return _splat(builder, builder.load(builder.gep(data, [offset])))


def _fma(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), operands)


def _maximum(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", x, y), y, x)


def _reduction(combine: Callable[..., ir.Value]) -> Any:
    """Combine a vector's lanes by halves, in a fixed order."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        while half := x.type.count // 2:
            lanes = ir.VectorType(ir.IntType(32), half)
            halves = (builder.shuffle_vector(x, x, lanes(list(range(i, i + half)))) for i in (0, half))
            x = combine(builder, *halves)
        return builder.extract_element(x, ir.IntType(32)(0))

    return _operation(types.float32, [VECTOR], emit)


def _bank_update(bank: types.Type, array: types.Type, read: Callable[..., ir.Value]) -> Any:
    def emit(builder: ir.IRBuilder, sums: list, data: ir.Value, start: Any, step: Any, x: ir.Value) -> list:
        offsets = (builder.add(start, builder.mul(step, step.type(row))) for row in range(len(sums)))
        return [_fma(builder, read(builder, data, at), x, old) for at, old in zip(offsets, sums, strict=True)]

    return _operation(bank, [bank, array, types.intp, types.intp, VECTOR], emit)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    return _operation(VECTOR, [array, types.intp], _load)


@intrinsic
def store(_: Any, array: Any, offset: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value, x: ir.Value) -> None:
        builder.store(x, _address(builder, data, offset), align=4)

    return _operation(types.void, [array, types.intp, VECTOR], emit)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return _operation(VECTOR, [types.float32], _splat)


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x * y + z"""
    return _operation(VECTOR, [VECTOR] * 3, _fma)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    """A NaN in x survives, so a seed that diverges is noticed."""
    return _operation(VECTOR, [VECTOR] * 2, _maximum)


@intrinsic
def where_positive(_: Any, test: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, test: ir.Value, x: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", test, _FLOATS(None)), x, _FLOATS(None))

    return _operation(VECTOR, [VECTOR] * 2, emit)


@intrinsic
def total(_: Any, x: Any) -> Any:
    return _reduction(ir.IRBuilder.fadd)


@intrinsic
def largest(_: Any, x: Any) -> Any:
    return _reduction(_maximum)


@intrinsic
def zero_bank(_: Any, like: Any) -> Any:
    """As many zero vectors as the tuple `like` has items. A tuple's length is known when compiling."""
    bank = types.UniTuple(VECTOR, len(like))
    return _operation(bank, [like], lambda _, items: [_FLOATS(None)] * len(items))


@intrinsic
def add_scaled(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """bank[r] + array[start + r * step] * x, for each r."""
    return _bank_update(bank, array, _splat_from)


@intrinsic
def add_products(_: Any, bank: Any, array: Any, start: Any, step: Any, x: Any) -> Any:
    """bank[r] + load(array, start + r * step) * x, for each r."""
    return _bank_update(bank, array, _load)


def _overload_arithmetic(symbol: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    compiled = intrinsic(lambda _, x, y: _operation(VECTOR, [VECTOR] * 2, emit))
    overload(symbol)(lambda x, y: (lambda x, y: compiled(x, y)) if x == y == VECTOR else None)


_overload_arithmetic(operator.add, ir.IRBuilder.fadd)
_overload_arithmetic(operator.sub, ir.IRBuilder.fsub)
_overload_arithmetic(operator.mul, ir.IRBuilder.fmul)
_overload_arithmetic(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def _low_bits_as_exponent(_: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        return builder.bitcast(builder.shl(builder.bitcast(x, _INTEGERS), _INTEGERS([23] * LANES)), _FLOATS)

    return _operation(VECTOR, [VECTOR], emit)


@njit(forceinline=True)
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
