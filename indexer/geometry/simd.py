"""SIMD vectors for kernels, built on numba's documented extension API.

Inside a kernel, a vector takes `+ - * / & | ^ << >> < > == !=`, `abs` and the functions below. The other
operand is a vector of the same type, or a scalar that is cast and copied to every lane. A comparison gives 1
or 0 in each lane. Integers wrap, and are never promoted. LLVM maps a vector of any width to the registers
that the processor has.

Plain loops are several times slower on short arrays, as LLVM unrolls them before it can vectorise them.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from indexer.kernels import Array, called_kernel

type Vector = Any

CACHE_LINE_BYTES = 64

_INT32 = ir.IntType(32)

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic(prefer_literal=True)


class VectorType(types.Type):  # type: ignore[misc]
    """The numba type of `width` lanes of `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        element = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element, vector_type.width))


class Emitter:
    """Emits LLVM instructions for one vector type, choosing their float, signed or unsigned form."""

    def __init__(self, context: Any, builder: Any, vector_type: VectorType) -> None:
        self.context, self.builder, self.vector_type = context, builder, vector_type
        self.llvm_type = context.get_value_type(vector_type)
        self.zero = ir.Constant(self.llvm_type, None)
        self.is_float = isinstance(vector_type.dtype, types.Float)

    def select_form[Form](self, float_form: Form, signed_form: Form, unsigned_form: Form) -> Form:
        return (
            float_form if self.is_float else signed_form if self.vector_type.dtype.signed else unsigned_form
        )

    def to_vector(self, value_type: Any, value: Any) -> Any:
        if isinstance(value_type, VectorType):
            return value
        scalar = self.context.cast(self.builder, value, value_type, self.vector_type.dtype)
        return self.shuffle(
            self.builder.insert_element(self.zero, scalar, _INT32(0)), [0] * self.zero.type.count
        )

    def shuffle(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(
            vector, vector, ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes)
        )

    def compare(self, symbol: str, x: Any, y: Any) -> Any:
        builder = self.builder
        return self.select_form(builder.fcmp_ordered, builder.icmp_signed, builder.icmp_unsigned)(
            symbol, x, y
        )

    def add_floats(self, x: Any, y: Any, negate: bool) -> Any:
        """Emit x ± y, fused with an operand that the same expression has just multiplied.

        If LLVM chose what to fuse, the copies of an unrolled loop could round differently, and a result
        would depend on the amount of padding.
        """
        apply_sign = self.builder.fneg if negate else lambda value: value
        if getattr(y, "opname", None) == "fmul":
            return self.call_llvm("fmuladd", apply_sign(y.operands[0]), y.operands[1], x)
        if getattr(x, "opname", None) == "fmul":
            return self.call_llvm("fmuladd", *x.operands, apply_sign(y))
        return self.builder.fadd(x, apply_sign(y))

    def call_llvm(self, name: str, *values: Any, result: Any = None) -> Any:
        element = f"{'f' if self.is_float else 'i'}{self.vector_type.dtype.bitwidth}"
        function_type = ir.FunctionType(result or self.llvm_type, [value.type for value in values])
        full_name = f"llvm.{name}.v{self.vector_type.width}{element}"
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, function_type, full_name), values
        )


def _find_vector_type(*argument_types: Any) -> Any:
    """Return the one vector type among the arguments, or None if there is not exactly one."""
    vector_types = {argument for argument in argument_types if isinstance(argument, VectorType)}
    return vector_types.pop() if len(vector_types) == 1 else None


def _wrap_emit(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turn `emit(emitter, *vectors)` into a numba code generator that broadcasts scalar arguments."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = Emitter(context, builder, _find_vector_type(*signature.args))
        return emit(emitter, *map(emitter.to_vector, signature.args, values, strict=True))

    return generate_code


def _define(emit: Callable[..., Any], *argument_types: Any, result: Any = None) -> Any:
    """Return the signature and code generator of an intrinsic. `result` defaults to the vector type."""
    vector_type = _find_vector_type(*argument_types)
    return vector_type and ((result or vector_type)(*map(types.unliteral, argument_types)), _wrap_emit(emit))


def _register_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _context: lambda x: _find_vector_type(x))
    lower_builtin(function, VectorType)(_wrap_emit(emit))


def _register_binary(function: Any, emit: Callable[..., Any]) -> None:
    def infer_signature(x: Any, y: Any) -> Any:
        vector_type = _find_vector_type(x, y)
        return vector_type and vector_type(types.unliteral(x), types.unliteral(y))

    type_callable(function)(lambda _context: infer_signature)
    for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *operands)(_wrap_emit(emit))


def _register_arithmetic(name: str, *instructions: str) -> None:
    """Register an operator and its in-place form, given its float, signed and unsigned instruction."""

    def emit(emitter: Emitter, x: Any, y: Any) -> Any:
        instruction = emitter.select_form(*instructions)
        if instruction in ("fadd", "fsub"):
            return emitter.add_floats(x, y, negate=instruction == "fsub")
        return getattr(emitter.builder, instruction)(x, y)

    for prefix in "", "i":
        _register_binary(getattr(operator, f"__{prefix}{name}__"), emit)


def _register_comparison(function: Any, symbol: str) -> None:
    def emit(emitter: Emitter, x: Any, y: Any) -> Any:
        widen = emitter.builder.uitofp if emitter.is_float else emitter.builder.zext
        return widen(emitter.compare(symbol, x, y), emitter.llvm_type)

    _register_binary(function, emit)


_register_arithmetic("add", "fadd", "add", "add")
_register_arithmetic("sub", "fsub", "sub", "sub")
_register_arithmetic("mul", "fmul", "mul", "mul")
_register_arithmetic("truediv", "fdiv", "", "")
_register_arithmetic("and", "", "and_", "and_")
_register_arithmetic("or", "", "or_", "or_")
_register_arithmetic("xor", "", "xor", "xor")
_register_arithmetic("lshift", "", "shl", "shl")
_register_arithmetic("rshift", "", "ashr", "lshr")
_register_comparison(operator.lt, "<")
_register_comparison(operator.gt, ">")
_register_comparison(operator.eq, "==")
_register_comparison(operator.ne, "!=")
_register_unary(operator.neg, lambda emitter, x: emitter.builder.fneg(x))
_register_unary(abs, lambda emitter, x: emitter.call_llvm("fabs", x))


@_intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _define(lambda emitter, x: emitter.call_llvm("sqrt", x), x)


@_intrinsic
def log(_: Any, x: Any) -> Any:
    return _define(lambda emitter, x: emitter.call_llvm("log", x), x)


@_intrinsic
def copysign(_: Any, x: Any, y: Any) -> Any:
    return _define(lambda emitter, x, y: emitter.call_llvm("copysign", x, y), x, y)


@_intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    return _define(lambda emitter, x, y: emitter.builder.select(emitter.compare("<", x, y), x, y), x, y)


@_intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return _define(lambda emitter, x, y: emitter.builder.select(emitter.compare(">", x, y), x, y), x, y)


@_intrinsic
def where(_: Any, mask: Any, x: Any, y: Any) -> Any:
    """Return x in the lanes where `mask` is not 0, and y in the others."""

    def emit(emitter: Emitter, mask: Any, x: Any, y: Any) -> Any:
        return emitter.builder.select(emitter.compare("!=", mask, emitter.zero), x, y)

    return _define(emit, mask, x, y)


def _define_reduction(vector_type: Any, *names: str) -> Any:
    def emit(emitter: Emitter, x: Any) -> Any:
        name, element = emitter.select_form(*names), emitter.llvm_type.element
        start = [element(0)] if name == "fadd" else []
        return emitter.call_llvm(f"vector.reduce.{name}", *start, x, result=element)

    return _define(emit, vector_type, result=vector_type.dtype)


@_intrinsic
def reduce_min(_: Any, x: Any) -> Any:
    return _define_reduction(x, "fmin", "smin", "umin")


@_intrinsic
def reduce_max(_: Any, x: Any) -> Any:
    return _define_reduction(x, "fmax", "smax", "umax")


@_intrinsic
def reduce_sum(_: Any, x: Any) -> Any:
    """Return the sum of the lanes. Floats are added in lane order."""
    return _define_reduction(x, "fadd", "add", "add")


@_intrinsic
def broadcast(_: Any, scalar: Any, width: Any) -> Any:
    """Return a vector of the scalar's type, with the scalar in each lane. `width` is a constant."""
    vector_type = VectorType(types.unliteral(scalar), width.literal_value)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Emitter(context, builder, vector_type).to_vector(signature.args[0], values[0])

    return vector_type(vector_type.dtype, width), generate_code


@_intrinsic
def convert(_: Any, x: Any, dtype: Any) -> Any:
    """Convert each lane: an integer to a float or a wider integer, or a float to a signed integer."""
    result = VectorType(dtype.instance_type, x.width)

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        forms = ("sitofp", "uitofp") if isinstance(result.dtype, types.Float) else ("sext", "zext")
        instruction = Emitter(context, builder, x).select_form("fptosi", *forms)
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(x, dtype), generate_code


@_intrinsic
def reinterpret(_: Any, x: Any, dtype: Any) -> Any:
    """Return the same bits as lanes of another type."""
    result = VectorType(dtype.instance_type, x.width * x.dtype.bitwidth // dtype.instance_type.bitwidth)

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(x, dtype), generate_code


@_intrinsic
def multiply_pairs(_: Any, x: Any, y: Any) -> Any:
    """Read each int32 lane as two int16, and return x₀y₀ + x₁y₁ in each: one instruction on x86."""

    def emit(emitter: Emitter, x: Any, y: Any) -> Any:
        builder, count = emitter.builder, 2 * x.type.count
        narrow, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(_INT32, count)
        products = builder.mul(*(builder.sext(builder.bitcast(vector, narrow), wide) for vector in (x, y)))
        return builder.add(*(emitter.shuffle(products, list(range(first, count, 2))) for first in (0, 1)))

    return _define(emit, x, y)


def _is_contiguous(array_type: Any) -> bool:
    return isinstance(array_type, types.Array) and array_type.layout == "C"


def _get_pointer(context: Any, builder: Any, signature: Any, values: Any, target_type: Any) -> Any:
    """Return the address of an item, given a call whose first arguments are an array and a flat index."""
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), target_type.as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """Return `array.ravel()[index : index + width]` of a C-contiguous array. Bounds are not checked."""
    vector_type = VectorType(array.dtype, width.literal_value)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _get_pointer(context, builder, signature, values, context.get_value_type(vector_type))
        return builder.load(pointer, align=1)

    return (vector_type(array, types.intp, width), generate_code) if _is_contiguous(array) else None


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector where `load` would read it."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _get_pointer(context, builder, signature, values, values[2].type), align=1)

    is_valid = _is_contiguous(array) and array.dtype == vector.dtype
    return (types.void(array, types.intp, vector), generate_code) if is_valid else None


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of `array.ravel()[index]`. An index out of bounds is harmless."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _get_pointer(context, builder, signature, values, ir.IntType(8))
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT32(0), _INT32(3), _INT32(1)])  # for reading, all levels, data

    return (types.void(array, types.intp), generate_code) if _is_contiguous(array) else None


@called_kernel
def allocate_aligned(count: int) -> Array:
    """Return `count` uninitialised int32 that start on a cache line, so that no load straddles two."""
    buffer = np.empty(count + CACHE_LINE_BYTES // 4, np.int32)
    start = -np.int64(buffer.ctypes.data) % CACHE_LINE_BYTES // 4
    return buffer[start : start + count]
