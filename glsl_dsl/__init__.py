"""Write a tensor op once in Python; get packed and unpacked GLSL that is right at the edges."""

from glsl_dsl.arguments import Spec
from glsl_dsl.device import Device
from glsl_dsl.errors import BoundsError, CompileError, DeviceError, Error, ShapeError
from glsl_dsl.operation import Op, from_glsl, op, reduction
from glsl_dsl.program import Program, load
from glsl_dsl.tensor import Tensor

__all__ = [
    "BoundsError",
    "CompileError",
    "Device",
    "DeviceError",
    "Error",
    "Op",
    "Program",
    "ShapeError",
    "Spec",
    "Tensor",
    "from_glsl",
    "load",
    "op",
    "reduction",
]
