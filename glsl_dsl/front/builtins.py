"""The functions of Python, NumPy and `math` that are not ops, and the attributes of a tensor."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from glsl_dsl import limits
from glsl_dsl.errors import CompileError, ShapeError, suggest
from glsl_dsl.front.operators import binary, cast
from glsl_dsl.front.values import (
    Cast,
    Intrinsic,
    NeedsConstant,
    Range,
    constant_int,
    constant_size,
    describe,
    dtype_of,
    is_number,
    shape_of,
    to_node,
)
from glsl_dsl.ir import build, size
from glsl_dsl.ir.dtypes import BOOL, as_dtype
from glsl_dsl.ir.node import Node
from glsl_dsl.ir.shapes import broadcast_shapes, product

if TYPE_CHECKING:
    from glsl_dsl.front.expressions import Expressions

_LIBRARY_METHODS = {
    **{name: name for name in ("sum", "prod", "all", "any", "mean", "argmax", "argmin")},
    **{name: name for name in ("cumsum", "argsort", "clip", "round", "ravel")},
    **{"min": "amin", "max": "amax", "flatten": "ravel"},
}


def make_range(_: Expressions, first: Any, stop: Any = None, step: Any = 1) -> Range:
    start, stop = (0, first) if stop is None else (first, stop)
    start, stop = (constant_size(end, "a bound of `range`") for end in (start, stop))
    step = constant_int(step, "the step of `range`")
    if step == 0:
        raise ShapeError("the step of `range` must not be 0")
    distance = stop - start if step > 0 else start - stop
    return Range(start, step, size.maximum(size.ceil_divide(distance, abs(step)), 0))


def members(value: Any) -> list[Any]:
    """What a `for` over `value` visits."""
    if isinstance(value, tuple | list):
        return list(value)
    if not isinstance(value, Range):
        hint = "loop over `range(N)` or a tuple"
        raise CompileError(f"cannot go through {describe(value)} one by one", hint=hint)
    if not isinstance(value.count, int):
        raise NeedsConstant(f"this needs a fixed number of steps, not {value.count}")
    if value.count > limits.EXPANDED_SIZE:
        raise CompileError(
            f"unrolling {value.count:,} steps passes the limit of {limits.EXPANDED_SIZE:,}"
        )
    return [value.start + value.step * trip for trip in range(value.count)]


def _len(frame: Expressions, value: Any) -> Any:
    if isinstance(value, tuple | list | Range):
        return value.count if isinstance(value, Range) else len(value)
    frame.tracer.look_at_shapes()
    if not shape_of(value):
        raise ShapeError(f"{describe(value)} with no axes has no length")
    return shape_of(value)[0]


def _reversed(_: Expressions, value: Any) -> Any:
    if isinstance(value, Range):
        return Range(value.start + value.step * (value.count - 1), -value.step, value.count)
    return tuple(reversed(members(value)))


def _enumerate(_: Expressions, value: Any, start: Any = 0) -> Any:
    return tuple(enumerate(members(value), constant_int(start, "the start of `enumerate`")))


def _divmod(frame: Expressions, a: Any, b: Any) -> Any:
    return binary(frame, "//", a, b), binary(frame, "%", a, b)


BUILTINS = {
    "divmod": Intrinsic(_divmod, per_element=True),
    "tuple": Intrinsic(lambda _, value: tuple(members(value)), per_element=True),
    "range": Intrinsic(make_range, per_element=True),
    "len": Intrinsic(_len, per_element=True),
    "reversed": Intrinsic(_reversed, per_element=True),
    "enumerate": Intrinsic(_enumerate, per_element=True),
    "zip": Intrinsic(
        lambda _, *values, strict=False: tuple(zip(*map(members, values), strict=False)),
        per_element=True,
    ),
}


def _array(frame: Expressions, value: Any, dtype: Any = None) -> Any:
    node = to_node(list(value) if isinstance(value, tuple) else value)
    return node if dtype is None else cast(frame, as_cast(dtype), node)


def _full_like(frame: Expressions, x: Any, fill_value: Any, dtype: Any = None) -> Node:
    node = to_node(x)
    filler = _array(frame, fill_value, dtype or node.dtype)
    return build.broadcast(filler, broadcast_shapes(filler.shape, node.shape))


def _log(frame: Expressions, x: Any, base: Any = None) -> Any:
    natural = frame.call_library("log", x)
    return natural if base is None else binary(frame, "/", natural, frame.call_library("log", base))


def _whole_number(name: str, frame: Expressions, x: Any) -> Any:
    """As in Python, `math.ceil(2.5)` is an integer, and so can be a size or a bound."""
    if is_number(x) and math.isfinite(x):
        return getattr(math, name)(x)
    return frame.call_library(name, x)


# What NumPy and `math` have that is no op of the library's.
MODULE_FUNCTIONS: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "array"): _array,
    ("numpy", "asarray"): _array,
    ("numpy", "full_like"): _full_like,
    ("numpy", "zeros_like"): lambda frame, x, dtype=None: _full_like(frame, x, 0, dtype),
    ("numpy", "ones_like"): lambda frame, x, dtype=None: _full_like(frame, x, 1, dtype),
    ("math", "log"): _log,
    **{("math", name): partial(_whole_number, name) for name in ("floor", "ceil", "trunc")},
}


def as_cast(value: Any) -> Cast:
    if not isinstance(value, Cast | str):
        raise CompileError(f"expected a type such as `float32`, but this is {describe(value)}")
    return Cast(value.dtype if isinstance(value, Cast) else as_dtype(value))


def bitcast(_: Expressions, value: Any, dtype: Any) -> Node:
    node, target = to_node(value), as_cast(dtype).dtype
    if BOOL in (node.dtype, target):
        raise CompileError("a bool has no bits to reinterpret", hint="cast with `int(...)`")
    return build.bitcast(node, target)


def tensor_attribute(frame: Expressions, value: Any, name: str) -> Any:
    def packed(function: str) -> Intrinsic:
        """A method that takes `(2, 3)` and `2, 3` alike."""
        return Intrinsic(
            lambda frame, *args: frame.call_library(
                function, value, *([args] if len(args) > 1 else args)
            )
        )

    if name == "T":
        return frame.call_library("transpose", value)
    if name in _LIBRARY_METHODS:
        return Intrinsic(
            lambda frame, *args, **keywords: frame.call_library(
                _LIBRARY_METHODS[name], value, *args, **keywords
            ),
            per_element=True,
        )
    if name in ("shape", "ndim", "size"):
        frame.tracer.look_at_shapes()
    shape = shape_of(value)
    attributes = {
        "shape": shape,
        "ndim": len(shape),
        "size": product(shape),
        "dtype": Cast(dtype_of(value)),
        "reshape": packed("reshape"),
        "transpose": packed("transpose"),
        "astype": Intrinsic(
            lambda frame, dtype: cast(frame, as_cast(dtype), value), per_element=True
        ),
        "view": Intrinsic(lambda frame, dtype: bitcast(frame, value, dtype), per_element=True),
    }
    if name not in attributes:
        hint = suggest(name, [*attributes, *_LIBRARY_METHODS])
        raise CompileError(f"a tensor has no attribute `{name}`", hint=hint)
    return attributes[name]
