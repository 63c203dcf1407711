"""Sixteen float32 values as one Numba value, which LLVM maps to AVX-512, AVX2 or NEON registers.

In a kernel, `Lanes` take + - * / < > >= == with each other and with numbers. Numba's own vectoriser can't keep
sums in registers across the rows of a block, and does not use 512-bit vectors.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes: TypeAlias = Any

_FLOATS, _INTEGERS, _FLAGS = (ir.VectorType(item, WIDTH) for item in (ir.FloatType(), ir.IntType(32), ir.IntType(1)))
_FUSED = ("contract",)


class _Vector(types.Type):
    def __init__(self, name: str, layout: ir.VectorType) -> None:
        super().__init__(name)
        self.layout = layout


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.layout)


_lanes, _mask = _Vector("Lanes", _FLOATS), _Vector("LaneMask", _FLAGS)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, WIDTH)(ir.Undefined), number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Spread a number over the lanes, and turn an array into the address of its data."""
    if isinstance(given, types.Array):
        return context.make_array(given)(context, builder, value).data
    if wanted is _lanes and given is not _lanes:
        return _repeat(builder, context.cast(builder, value, given, types.float32))
    return context.cast(builder, value, given, wanted)


def _define(name: Any, result: Any, wanted: tuple[Any, ...], emit: Callable[..., Any], *matches: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = zip(values, signature.args, wanted, strict=True)
        value = emit(builder, *(_convert(context, builder, *argument) for argument in arguments))
        return context.get_dummy_value() if result is types.none else value

    def typer(first: Any, second: Any = None, third: Any = None) -> Any:
        return result if name is emit or _lanes in (first, second) else None

    type_callable(name)(lambda _: typer)
    for match in matches:
        lower_builtin(name, *match)(lower)


def _primitive(result: Any, *wanted: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function that emits LLVM callable in kernels, without its first argument."""

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        _define(emit, result, wanted, emit, [types.Any] * len(wanted))
        return emit

    return register


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _address(builder: Any, array: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), ir.VectorType(array.type.pointee, WIDTH).as_pointer())


_OPERANDS = ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes))
for _symbol, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _name in (getattr(operator, _symbol), getattr(operator, f"i{_symbol}")):
        _define(_name, _lanes, _OPERANDS[0], lambda b, x, y, op=_code: getattr(b, op)(x, y, flags=_FUSED), *_OPERANDS)
for _name, _code in ((operator.lt, "<"), (operator.gt, ">"), (operator.ge, ">="), (operator.eq, "==")):
    _define(_name, _mask, _OPERANDS[0], lambda b, x, y, op=_code: b.fcmp_ordered(op, x, y), *_OPERANDS)


@_primitive(_lanes, _lanes)
def spread(builder: Any, number: Any) -> Any:
    return number


@_primitive(_lanes, _lanes)
def ramp(builder: Any, start: Any) -> Any:
    """start, start + 1, ..."""
    return builder.fadd(start, _FLOATS([float(lane) for lane in range(WIDTH)]))


@_primitive(_lanes, types.Array, types.intp)
def load(builder: Any, array: Any, offset: Any) -> Any:
    """The values from a flat offset into a contiguous float32 or int32 array. Bounds are not checked."""
    values = builder.load(_address(builder, array, offset), align=4)
    return values if values.type == _FLOATS else builder.sitofp(values, _FLOATS)


@_primitive(types.none, types.Array, types.intp, _lanes)
def store(builder: Any, array: Any, offset: Any, values: Any) -> None:
    """The reverse of `load`. Values for an integer array are rounded towards zero."""
    whole = isinstance(array.type.pointee, ir.IntType)
    builder.store(builder.fptosi(values, _INTEGERS) if whole else values, _address(builder, array, offset), align=4)


@_primitive(types.none, types.Array, types.intp, types.int32)
def store_number(builder: Any, array: Any, offset: Any, number: Any) -> None:
    """`store` of one integer in every lane, which may be too large for a float32 to hold."""
    builder.store(_repeat(builder, number), _address(builder, array, offset), align=4)


@_primitive(types.none, types.Array, types.intp)
def prefetch(builder: Any, array: Any, offset: Any) -> None:
    address = builder.bitcast(builder.gep(array, [offset]), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))


@_primitive(_lanes, _mask, _lanes, _lanes)
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(mask, chosen, otherwise)


@_primitive(types.int64, _mask)
def bits(builder: Any, mask: Any) -> Any:
    """An integer with a bit for each lane."""
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


@_primitive(types.int64, types.int64)
def lowest_bit(builder: Any, number: Any) -> Any:
    """The position of the lowest set bit of a number that is not zero."""
    return builder.cttz(number, cgutils.true_bit)


@_primitive(types.float32, _lanes)
def total(builder: Any, values: Any) -> Any:
    for half in (8, 4, 2, 1):
        values = builder.fadd(*(_shuffle(builder, values, list(range(at, at + half))) for at in (0, half)))
    return builder.extract_element(values, ir.IntType(32)(0))


@_primitive(_lanes, _lanes, _lanes)
def pair_sums(builder: Any, first: Any, second: Any) -> Any:
    """The sums of neighbouring lanes: eight of `first`, then eight of `second`."""
    even, odd = (_INTEGERS(list(range(start, 2 * WIDTH, 2))) for start in (0, 1))
    return builder.fadd(builder.shuffle_vector(first, second, even), builder.shuffle_vector(first, second, odd))


@_primitive(_lanes, _lanes, _lanes)
def at_least(builder: Any, values: Any, floor: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", values, floor), values, floor)


@_primitive(_lanes, _lanes, _lanes)
def at_most(builder: Any, values: Any, cap: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", values, cap), values, cap)


@_primitive(_lanes, _lanes)
def sqrt(builder: Any, values: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{WIDTH}f32", _FLOATS, values)


@_primitive(_lanes, _lanes)
def magnitude(builder: Any, values: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{WIDTH}f32", _FLOATS, values)


@_primitive(_lanes, _lanes, _lanes)
def exp2(builder: Any, power: Any, whole: Any) -> Any:
    """2 ** (power + whole) within 3e-7, for sums from -125 to 125. Adding the whole number rounds nothing."""
    rounder = builder.fadd(whole, _FLOATS([1.5 * 2**23] * WIDTH))  # It leaves the nearest integer in the low bits.
    rounded = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(rounded, rounder))
    value = _FLOATS([0.001326473] * WIDTH)
    for coefficient in (0.009671513, 0.055507337, 0.240222421, 0.693146978, 1.0):
        product = builder.fmul(value, fraction, flags=_FUSED)
        value = builder.fadd(product, _FLOATS([coefficient] * WIDTH), flags=_FUSED)
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS([23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), exponent), _FLOATS)
