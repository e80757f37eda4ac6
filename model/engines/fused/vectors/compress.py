"""List the lanes of a vector that pass a test, with no branch to mispredict."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, global_constant
from numba.extending import intrinsic

from model.engines.fused.vectors.lowering import LANES, VECTOR, WIDE, address, operation, pick, repeated

_STEP = 16 if WIDE else 8  # lanes listed at once
_ITEMS = ir.VectorType(ir.IntType(32), _STEP)


def _by_instruction(builder: ir.IRBuilder, passed: ir.Value, first: ir.Value) -> ir.Value:
    kind = ir.FunctionType(_ITEMS, [_ITEMS, _ITEMS, passed.type])
    compress = get_or_insert_function(builder.module, kind, "llvm.x86.avx512.mask.compress.v16i32")
    lanes = builder.add(first, _ITEMS(list(range(_STEP))))
    return builder.call(compress, [lanes, lanes, passed])


def _by_table(builder: ir.IRBuilder, passed: ir.Value, first: ir.Value) -> ir.Value:
    """Look the list up, by the eight tests as one byte."""
    if "set_lanes" not in builder.module.globals:
        row = ir.VectorType(ir.IntType(8), 8)
        rows = [row(sorted(range(8), key=lambda lane: not bits >> lane & 1)) for bits in range(256)]
        global_constant(builder, "set_lanes", ir.ArrayType(row, 256)(rows))
    bits = builder.zext(builder.bitcast(passed, ir.IntType(8)), ir.IntType(32))
    lanes = builder.load(builder.gep(builder.module.globals["set_lanes"], [bits.type(0), bits]))
    return builder.add(first, builder.zext(lanes, _ITEMS))


@intrinsic
def list_between(_: Any, array: Any, end: Any, first: Any, x: Any, low: Any, high: Any) -> Any:
    """Write first + i for each lane i where low < x <= high, from array[end] on, and return the new end.

    Up to sixteen items after the new end are overwritten.
    """

    def emit(builder: ir.IRBuilder, data: Any, end: Any, first: Any, x: Any, low: Any, high: Any) -> ir.Value:
        between = builder.and_(builder.fcmp_ordered(">", x, low), builder.fcmp_ordered("<=", x, high))
        firsts = repeated(builder, builder.trunc(first, _ITEMS.element), _STEP)
        for lane in range(0, LANES, _STEP):
            passed = pick(builder, between, between, range(lane, lane + _STEP))
            start = builder.add(firsts, _ITEMS([lane] * _STEP))
            listed = (_by_instruction if WIDE else _by_table)(builder, passed, start)
            builder.store(listed, address(builder, data, end, _ITEMS), align=4)
            end = builder.add(end, builder.ctpop(builder.zext(builder.bitcast(passed, ir.IntType(_STEP)), end.type)))
        return end

    return operation(types.intp, [array, types.intp, types.intp, VECTOR, VECTOR, VECTOR], emit)
