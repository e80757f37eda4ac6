"""The `Vector` type, and the pieces of LLVM code from which its operations are built."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
WIDE = "+avx512f" in FEATURES
LANES = 32 if WIDE else 16  # two registers of AVX-512 or AVX2, or four of NEON
HALF = LANES // 2

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(f"Vector{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, FLOATS)


VECTOR = Vector()


def operation(result: types.Type, arguments: Sequence[types.Type], emit: Callable[..., Any]) -> Any:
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


def pick(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, lanes: Iterable[int]) -> ir.Value:
    """The given lanes of x and y, laid end to end."""
    lanes = list(lanes)
    return builder.shuffle_vector(x, y, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def repeated(builder: ir.IRBuilder, scalar: ir.Value, count: int = LANES) -> ir.Value:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, ir.IntType(32)(0))
    return pick(builder, first, first, [0] * count)


def address(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value, kind: ir.Type = FLOATS) -> ir.Value:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def load_from(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.load(address(builder, data, offset), align=4)


def splat_from(builder: ir.IRBuilder, data: ir.Value, offset: ir.Value) -> ir.Value:
    return repeated(builder, builder.load(builder.gep(data, [offset])))


def multiply_add(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
    kind = ir.FunctionType(FLOATS, [FLOATS] * 3)
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), operands)


def offsets(builder: ir.IRBuilder, start: ir.Value, step: ir.Value, count: int) -> list[ir.Value]:
    return [builder.add(start, builder.mul(step, step.type(row))) for row in range(count)]


def bank_update(bank: types.Type, array: types.Type, read: Callable[..., Any], combine: Callable[..., Any]) -> Any:
    """The operation that makes bank[r] into combine(read(array, start + r * step), x, bank[r]), for each r."""

    def emit(builder: ir.IRBuilder, sums: list, data: ir.Value, start: Any, step: Any, x: ir.Value) -> list:
        places = offsets(builder, start, step, len(sums))
        return [combine(builder, read(builder, data, at), x, old) for at, old in zip(places, sums, strict=True)]

    return operation(bank, [bank, array, types.intp, types.intp, VECTOR], emit)
