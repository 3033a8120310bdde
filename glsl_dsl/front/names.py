"""What a free name means: something in the op's scope, the library, NumPy, `math` or a builtin."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from glsl_dsl.errors import CompileError, suggest
from glsl_dsl.front.builtins import BUILTINS
from glsl_dsl.front.definition import Definition
from glsl_dsl.front.operators import checked_constant
from glsl_dsl.front.values import Cast, Intrinsic
from glsl_dsl.ir import build
from glsl_dsl.ir.dtypes import as_dtype

# NumPy's `max(x, 0)` reduces, where Python's compares; its `sum` and `sort` are the library's.
_NUMPY_ALIASES = {"max": "amax", "min": "amin"}
_MODULE_CONSTANTS = {"pi", "e", "tau", "inf", "nan", "euler_gamma", "newaxis"}
_NUMPY_TYPES = {"float16", "float32", "float64", "int32", "int64", "uint32", "bool", "bool_"}
_EVERYWHERE = {
    **{"True": True, "False": False, "None": None, "inf": math.inf, "nan": math.nan, "pi": math.pi},
    **{"np": np, "numpy": np, "math": math, "float": float, "int": int, "bool": bool},
}


@dataclass(frozen=True)
class Namespace:
    """A module, class or object of the user's, of which only attributes can be used."""

    holder: Any


def resolve(
    name: str, definition: Definition, library: ModuleType, local: Mapping[str, Any]
) -> Any:
    if name not in definition.captured:
        definition.captured[name] = _find(name, definition, library, local)
    return adopt(definition.captured[name], library)


def _find(name: str, definition: Definition, library: ModuleType, local: Mapping[str, Any]) -> Any:
    for scope in (definition.scope, _EVERYWHERE, BUILTINS):
        if name in scope:
            return scope[name]
    if name in library.__all__:
        return getattr(library, name)
    known = [*local, *definition.scope, *_EVERYWHERE, *BUILTINS, *library.__all__]
    raise CompileError(f"`{name}` is not defined", hint=suggest(name, known))


def member(namespace: Namespace, name: str, library: ModuleType) -> Any:
    holder = namespace.holder
    if holder in (np, math):
        if name in _MODULE_CONSTANTS | _NUMPY_TYPES and hasattr(holder, name):
            return adopt(getattr(holder, name), library)
        return _counterpart(holder.__name__, name, library)
    if not hasattr(holder, name):
        raise CompileError(f"there is no attribute `{name}`", hint=suggest(name, dir(holder)))
    return adopt(getattr(holder, name), library)


def _counterpart(module: str, name: str, library: ModuleType) -> Any:
    ours = _NUMPY_ALIASES.get(name, name) if module == "numpy" else name
    if ours not in library.__all__ or (module, name) == ("math", "remainder"):
        message = f"`{module}.{name}` has no counterpart in the op language"
        raise CompileError(message, hint=suggest(name, set(library.__all__) - {name}))
    return adopt(getattr(library, ours), library)


def adopt(value: Any, library: ModuleType) -> Any:
    """A Python object as a value of the op language."""
    if isinstance(getattr(value, "_definition", None), Definition):
        return value._definition
    if isinstance(value, np.float64 | np.int64 | np.bool_ | np.str_):
        return value.item()
    if isinstance(value, np.generic):
        return build.const(value.item(), as_dtype(value.dtype))
    if isinstance(value, int):
        return checked_constant(value if isinstance(value, bool) else int(value))
    if value is None or isinstance(value, float | str | Intrinsic | Definition):
        return value
    if isinstance(value, np.ndarray):
        return adopt(value.tolist(), library)
    if isinstance(value, tuple | list | range):
        members = [adopt(item, library) for item in value]
        return members if isinstance(value, list) else tuple(members)
    if any(value is builtin for builtin in (float, int, bool)):
        return Cast(as_dtype(value), builtin=True)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return Cast(as_dtype(value))
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if callable(value) and module in ("numpy", "math", "builtins"):
        return _counterpart(module, value.__name__, library)
    if callable(value) and not isinstance(value, type):
        name = getattr(value, "__name__", "this")
        raise CompileError(f"`{name}` is a Python function, not an op", hint="decorate it with @op")
    return Namespace(value)
