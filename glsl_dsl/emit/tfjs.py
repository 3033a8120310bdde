"""An elementwise function as the text of a TensorFlow.js kernel's module, and of its types."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from glsl_dsl.emit.manifest import file_stem
from glsl_dsl.emit.module import Module, specialise
from glsl_dsl.emit.names import function_name
from glsl_dsl.emit.syntax import type_of
from glsl_dsl.emit.templates import render
from glsl_dsl.ir.dtypes import Scalar
from glsl_dsl.ir.graph import Function
from glsl_dsl.ir.node import Node, walk
from glsl_dsl.ir.size import Shape
from glsl_dsl.plan.kernel import VECTOR

# Nothing in TensorFlow.js's prelude starts so. A local name may hide its functions and uniforms,
# but not its macros and types.
_PREFIX = "dsl_"
_PRELUDE_WORDS = ("HASHSCALE1", "ivec5", "ivec6")


def write_module(
    name: str,
    doc: str | None,
    variants: Sequence[Function],
    uniforms: frozenset[str],
    defaults: Mapping[str, Scalar],
    *,
    several: bool,
) -> dict[str, str]:
    """NAME.js and NAME.d.ts. The variants are one op, for different types."""
    values = {
        "name": name,
        "doc": (doc or "").replace("*/", "*\\/").splitlines(),
        "parameters": [
            {"name": p.attr, "uniform": p.attr in uniforms, "default": defaults.get(p.attr)}
            for p in variants[0].parameters
        ],
        "variants": [
            {
                "dtypes": [parameter.dtype for parameter in variant.parameters],
                "results": [_result(name, variant, node, uniforms) for node in variant.results],
            }
            for variant in variants
        ],
        "several": several,
    }
    return {
        f"{file_stem(name)}.{suffix}": render(f"tfjs/kernel.{suffix}.j2", **values)
        for suffix in ("js", "d.ts")
    }


def _result(name: str, whole: Function, result: Node, uniforms: frozenset[str]) -> dict[str, Any]:
    """A program writes one tensor, whose shape is that of the inputs that it reads."""
    reached = set(walk([result]))
    reads = {at: node for at, node in enumerate(whole.parameters) if node in reached}
    function = replace(whole, name=name, parameters=tuple(reads.values()), results=(result,))
    return {
        "dtype": result.dtype,
        "reads": list(reads),
        "unpacked": _user_code(function, list(reads), uniforms, ()),
        "packed": _user_code(function, list(reads), uniforms, VECTOR),
    }


def _user_code(
    function: Function, positions: Sequence[int], uniforms: frozenset[str], shape: Shape
) -> str:
    """What follows TensorFlow.js's prelude, escaped for a template literal."""
    specialised = specialise(function, shape, uniforms)
    name = function_name(_PREFIX + function.name)
    module = Module(specialised.results, _PREFIX, [name, *_PRELUDE_WORDS])
    code = render(
        "tfjs/main.glsl.j2",
        functions=module.with_helpers(name, specialised),
        name=name,
        packed=bool(shape),
        arguments=[
            {"position": at, "type": type_of(node), "uniform": node.attr in uniforms}
            for at, node in zip(positions, specialised.parameters, strict=True)
        ],
        result_type=type_of(specialised.results[0]),
    )
    return re.sub(r"[`$\\]", r"\\\g<0>", code)
