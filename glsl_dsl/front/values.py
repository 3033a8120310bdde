"""What an expression can evaluate to while an op is traced, and how types combine.

A value is a `Node` (a tensor), a `Weak` (a Python number that is known only at run time), a size
expression, or a compile-time constant: a number, string, None, tuple, list, type or op.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glsl_dsl import limits
from glsl_dsl.errors import CompileError, ShapeError
from glsl_dsl.front.definition import Definition
from glsl_dsl.ir import build
from glsl_dsl.ir.dtypes import BOOL, FLOAT, INT, UINT, DType, dtype_of_number, promote
from glsl_dsl.ir.node import Node, make
from glsl_dsl.ir.size import Expr, Shape


@dataclass(frozen=True)
class Weak:
    """Like a Python number, it takes the type of the tensor that it meets."""

    node: Node


@dataclass(frozen=True)
class Cast:
    """A type. Python's own `float` and `int` leave a Python number one."""

    dtype: DType
    builtin: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Intrinsic:
    """A function written in Python that builds graph; it is given the frame that calls it."""

    build: Callable[..., Any]
    # It is blind to shapes, or tells the tracer itself when it is not.
    per_element: bool = False

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise CompileError("this function can be called only inside an op's body")


@dataclass(frozen=True, eq=False)
class Namespace:
    """A module, class or object of the user's, of which only attributes can be used."""

    holder: Any


@dataclass(frozen=True)
class Range:
    start: int | Expr
    step: int
    count: int | Expr
    # A loop over it is never unrolled.
    rolled: bool = False


class NeedsConstant(CompileError):
    """A run-time value stands where a constant must. Unrolling or fixed shapes may cure it."""


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def is_size(value: Any) -> bool:
    return isinstance(value, int | Expr) and not isinstance(value, bool)


def is_numeric(value: Any) -> bool:
    return isinstance(value, Node | Weak | int | float | Expr)


def describe(value: Any) -> str:
    if isinstance(value, Node):
        return f"a tensor of {value.dtype}"
    if isinstance(value, Weak):
        return "a number that is known only at run time"
    if isinstance(value, Definition):
        return f"the op `{value.name}`"
    if isinstance(value, Cast):
        return f"the type {value.dtype}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    if value is None or isinstance(value, int | float | str | Expr):
        return f"{value!r:.40}"
    if isinstance(value, Namespace):
        return f"a Python {type(value.holder).__name__}"
    return "a function" if isinstance(value, Intrinsic) else f"a {type(value).__name__.lower()}"


def numeric(value: Any) -> Any:
    """`value` if arithmetic can use it; a list of numbers becomes a small constant tensor."""
    if isinstance(value, list):
        return table(value)
    if not is_numeric(value):
        raise CompileError(f"expected a number or a tensor, but this is {describe(value)}")
    return value


def count_members(value: Any) -> int:
    """The values in nested tuples, lists and arrays. Nesting can double them at each step."""
    count, pending = 0, [value]
    while pending:
        item = pending.pop()
        count += item.size if isinstance(item, np.ndarray) else len(item)
        if count > limits.MEMBERS:
            raise CompileError(
                f"a constant tuple, list or array may hold {limits.MEMBERS:,} values",
                hint="pass it as an argument",
            )
        if not isinstance(item, np.ndarray):
            pending += [part for part in item if isinstance(part, (tuple, list, np.ndarray))]
    return count


def table(rows: Any) -> Node:
    array = np.array(rows, object)
    values = array.ravel().tolist()
    if not all(is_numeric(value) and not shape_of(value) for value in values):
        raise CompileError("a list used as a tensor must hold numbers, in equal rows")
    if array.size > limits.TABLE_VALUES:
        raise CompileError(
            f"a constant table may hold {limits.TABLE_VALUES} values, and this has {array.size}",
            hint="pass it as an argument",
        )
    dtype = common_dtype(values or [0.0])
    *others, last = [to_node(value, dtype) for value in values or [0.0]]
    for at, value in reversed(list(enumerate(others))):
        here = build.apply("eq", build.iota(array.size), build.const(at, INT))
        last = build.select(here, value, last)
    return build.reshape(build.broadcast(last, (array.size,)), array.shape)


def shape_of(value: Any) -> Shape:
    node = value.node if isinstance(value, Weak) else value
    return node.shape if isinstance(node, Node) else ()


def dtype_of(value: Any) -> DType:
    if isinstance(value, Node | Weak):
        return value.dtype if isinstance(value, Node) else value.node.dtype
    if isinstance(value, int) and 2**31 <= value < 2**32:
        return UINT
    return INT if isinstance(value, Expr) else dtype_of_number(value)


def common_dtype(values: Sequence[Any]) -> DType:
    strong = [value.dtype for value in values if isinstance(value, Node)]
    weak = {dtype_of(value) for value in values if not isinstance(value, Node)}
    if FLOAT in weak:
        return FLOAT
    if strong and (promote(*strong) != BOOL or not weak - {BOOL}):
        return promote(*strong)
    return UINT if UINT in weak else INT if INT in weak else BOOL


def to_node(value: Any, dtype: DType | None = None) -> Node:
    """`value` as a node, widened to `dtype`."""
    value = numeric(value)
    dtype = dtype or dtype_of(value)
    if isinstance(value, Weak):
        value = value.node
        if value.op == "uniform" and value.dtype == INT and dtype != BOOL:
            # The host converts it, so 2**40 can meet a float and 2**31 a uint32.
            return make("uniform", (), value.attr, dtype, ())
    if isinstance(value, Expr):
        value = build.size_value(value)
    return build.convert(value, dtype) if isinstance(value, Node) else build.const(value, dtype)


def like(operands: Sequence[Any], result: Node) -> Node | Weak:
    """The result of combining only Python numbers is one too."""
    return result if any(isinstance(operand, Node) for operand in operands) else Weak(result)


def truth(value: Any) -> Node | bool:
    if isinstance(value, Expr):
        if value.low > 0:
            return True
        raise depends_on_dimension(value)
    if not isinstance(value, Node | Weak):
        return bool(value)
    node = to_node(value)
    return node if node.dtype == BOOL else build.apply("ne", node, build.const(0, node.dtype))


def depends_on_dimension(size: Expr | int) -> NeedsConstant:
    return NeedsConstant(
        f"this choice depends on the size {size}, which is not known when compiling",
        hint="give the dimension a fixed size, or decide at run time with `int32(size)`",
    )


def choose(condition: Node, chosen: Any, otherwise: Any) -> Any:
    return choose_first([(condition, chosen)], otherwise)


def choose_first(cases: Sequence[tuple[Node, Any]], otherwise: Any) -> Any:
    """Per element, the value of the first case whose condition holds."""
    values = [value for _, value in cases] + [otherwise]
    if all(isinstance(value, tuple) and len(value) == len(otherwise) for value in values[::-1]):
        return tuple(
            choose_first([(condition, value[at]) for condition, value in cases], last)
            for at, last in enumerate(otherwise)
        )
    if not all(map(is_numeric, values)):
        if all(value == otherwise for value in values):
            return otherwise
        found = " and ".join(dict.fromkeys(map(describe, values)))
        raise CompileError(f"the paths that meet here give different kinds of value: {found}")
    dtype = common_dtype(values)
    result = to_node(otherwise, dtype)
    for condition, value in reversed(cases):
        result = build.select(condition, to_node(value, dtype), result)
    return like(values, result)


def first_returned(returns: Sequence[tuple[Node, Any]]) -> Any:
    *earlier, (_, last) = returns
    return choose_first(earlier, last) if earlier else last


def constant_size(value: Any, what: str) -> int | Expr:
    """`value` where an integer must be known before the shader runs."""
    if isinstance(value, Node) and value.op == "const":
        value = value.attr
    if isinstance(value, Node | Weak):
        raise NeedsConstant(
            f"{what} must be known when compiling, but is {describe(value)}",
            hint="use a number, a size from `.shape`, or a keyword-only parameter",
        )
    if not is_size(value):
        raise ShapeError(f"{what} must be an integer, but is {describe(value)}")
    size: int | Expr = value
    return size


def constant_int(value: Any, what: str) -> int:
    size = constant_size(value, what)
    if isinstance(size, Expr):
        raise NeedsConstant(f"{what} must be a fixed integer, but is the named size {size}")
    return size


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)
