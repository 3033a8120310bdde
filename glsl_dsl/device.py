"""`Device`: where tensors live and ops run."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from glsl_dsl.arguments import as_array, is_uniform, operand_of, program_arguments
from glsl_dsl.calls import evaluate_call, split_arguments
from glsl_dsl.errors import DeviceError, ShapeError
from glsl_dsl.front.definition import Definition
from glsl_dsl.ir import size
from glsl_dsl.options import Options, check_count
from glsl_dsl.passes.padded_rows import stored_shape
from glsl_dsl.plan.layouts import check_fits, texel_count
from glsl_dsl.program import Program
from glsl_dsl.runtime.context import Context
from glsl_dsl.runtime.executor import Executor
from glsl_dsl.runtime.launch import Launch, match_sizes
from glsl_dsl.runtime.memory import Format, Lease
from glsl_dsl.runtime.packing import pack, unpack
from glsl_dsl.specialising import Recent, Specialiser
from glsl_dsl.tensor import Tensor

if TYPE_CHECKING:
    from glsl_dsl.operation import Op


@dataclass(frozen=True)
class Stats:
    programs_compiled: int
    passes_run: int
    # In live tensors; and with the pool's idle memory too.
    bytes_allocated: int
    bytes_reserved: int


class Device:
    """A headless GL context with its tensors and compiled programs."""

    def __init__(
        self,
        *,
        target: str | None = None,
        layout: str = "dense",
        math: str = "precise",
        window: int | None = None,
        max_texture_size: int | None = None,
        debug: bool = False,
        host_threshold: int = 0,
        gpu: int | None = None,
    ) -> None:
        options = Options(target or "gl330", layout, math, window, max_texture_size)
        if target == "tfjs":
            raise DeviceError("the tfjs target is for export only", hint="run with `webgl2`")
        self._debug = debug
        self._host_threshold = check_count("host_threshold", host_threshold, 0, 2**63)
        self._context = Context(gpu)
        driver_limit: int = self._context.info["GL_MAX_TEXTURE_SIZE"]
        self._max_texture_size = min(driver_limit, options.max_texture_size or driver_limit)
        self._buffer_limit: int = self._context.info.get("GL_MAX_SHADER_STORAGE_BLOCK_SIZE", 0)
        chosen, self._reason = (target, "it was asked for") if target else self._fastest(layout)
        self._options = replace(options, target=chosen, max_texture_size=None)
        self._fragment_options = replace(self._options, target="gl330")
        with self._context as gl:
            self._executor = Executor(gl)
        self._specialiser = Specialiser()
        self._launches: Recent[Launch] = Recent(256)
        if chosen == "compute" and self._context.version < 430:
            self.close()
            raise DeviceError("the compute target needs OpenGL 4.3", hint="use `gl330`")

    def _fastest(self, layout: str) -> tuple[str, str]:
        if self._context.version < 430:
            return "gl330", "compute shaders need OpenGL 4.3"
        if self._context.is_software:
            return "gl330", "a software rasteriser runs fragment shaders faster"
        if layout != "dense":
            return "gl330", f"the {layout} layout is made for textures"
        return "compute", "this is a hardware GPU with OpenGL 4.3"

    @property
    def target(self) -> str:
        return self._options.target

    @property
    def layout(self) -> str:
        return self._options.layout

    @property
    def stats(self) -> Stats:
        executor = self._executor
        held = (
            (0, 0)
            if self._context.closed
            else (executor.pool.bytes_in_use, executor.pool.bytes_held)
        )
        return Stats(executor.shaders.compiled, executor.passes_run, *held)

    @property
    def info(self) -> dict[str, Any]:
        """The driver, its limits, and the target with the reason for it."""
        found = self._context.info
        return {
            "renderer": found["GL_RENDERER"],
            "vendor": found["GL_VENDOR"],
            "version": found["GL_VERSION"],
            "software": self._context.is_software,
            "target": self.target,
            "target_reason": self._reason,
            "max_texture_size": self._max_texture_size,
            "max_buffer_bytes": self._buffer_limit,
            "samplers": found["GL_MAX_TEXTURE_IMAGE_UNITS"],
        }

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees everything. Closing twice is safe."""
        self._context.close()

    def finish(self) -> None:
        """Waits for the work that has been started."""
        with self._context as gl:
            gl.finish()

    def upload(self, array: Any) -> Tensor:
        if isinstance(array, Tensor):
            return self._own(array, "array")
        return self._upload(as_array(array, "array"), None)

    def create_gather_input(self, array: Any, slice_sizes: Sequence[int]) -> Tensor:
        """`upload`, with rows padded so that slices of these sizes are read in whole texels."""
        values = as_array(array, "array")
        sizes = tuple(np.atleast_1d(slice_sizes).tolist())
        fit = (
            isinstance(n, int) and 0 <= n <= dim
            for n, dim in zip(sizes, values.shape, strict=False)
        )
        if len(sizes) > values.ndim or not all(fit):
            raise ShapeError(
                f"`slice_sizes` is {sizes}, but must give leading axes of {values.shape} "
                f"each a size between 0 and its own"
            )
        axis = min(len(sizes), values.ndim - 1)
        is_aligned = self.layout == "dense" and math.prod(values.shape[axis:]) % 4 == 0
        gains = axis > 0 and values.size and self.layout != "unpacked" and not is_aligned
        return self._upload(values, axis if gains else None)

    def run(self, op: Op | Program, /, *args: Any, **keywords: Any) -> Any:
        """Arrays in give arrays out; any `Tensor` in gives `Tensor`s out."""
        if isinstance(op, Program):
            return self._run_program(op, args, keywords)
        if not hasattr(op, "_definition"):
            raise ShapeError(
                f"`run` takes an Op or a Program, not {op!r:.60}", hint="use `op(...)`"
            )
        return op._run(self._run_definition, op._definition.bind(args, keywords))

    def _own(self, tensor: Tensor, name: str) -> Tensor:
        if tensor.device is not self:
            raise DeviceError(f"`{name}` belongs to another device", hint="copy it with `.numpy()`")
        return tensor

    def _value(self, value: Any, name: str) -> Any:
        if isinstance(value, Tensor):
            same_layout = self._own(value, name)._layout == self.layout
            return value if same_layout else self.upload(value.numpy())
        return value if is_uniform(value) else as_array(value, name)

    def _run_definition(
        self, definition: Definition, bound: Mapping[str, Any], *, host: bool = False
    ) -> Any:
        data, constants = split_arguments(definition, bound)
        values = {name: self._value(value, name) for name, value in data.items()}
        if self._host_threshold and not any(isinstance(v, Tensor) for v in values.values()):
            host |= max(map(np.size, values.values()), default=0) < self._host_threshold
        if host or self._debug:
            evaluated = evaluate_call(definition, values | constants, check_bounds=self._debug)
            if host:
                return evaluated
        inputs = {name: operand_of(value) for name, value in values.items()}
        with self._context:
            launch = self._specialiser.launch(definition, inputs, constants, self._options)
            if launch.uses_buffers and not self._fits_buffers(launch, values):
                launch = self._specialiser.launch(
                    definition, inputs, constants, self._fragment_options
                )
            return self._execute(launch, values)

    def _run_program(
        self, program: Program, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Any:
        if program.target == "tfjs":
            raise DeviceError("a tfjs program runs only in TensorFlow.js")
        values = program_arguments(program.name, program.manifest["inputs"], args, keywords)
        for name, value in values.items():
            if isinstance(value, Tensor) and self._own(value, name)._layout != program.layout:
                raise DeviceError(
                    f"`{name}` is {value._layout}, but `{program.name}` was compiled {program.layout}",
                    hint=f'open the device with `layout="{program.layout}"`, or pass an array',
                )
            if isinstance(value, Tensor) and value._row_axis is not None:
                values[name] = self.upload(value.numpy())
        shapes = {name: value.shape for name, value in values.items() if not is_uniform(value)}
        with self._context:
            key = (program, *shapes.values())
            launch = self._launches.get(key) or self._launches.put(
                key, Launch(program, match_sizes(program, shapes))
            )
            if launch.uses_buffers and not self._fits_buffers(launch, values):
                message = f"a tensor is past the limit of {self._buffer_limit:,} bytes a buffer"
                raise DeviceError(message, hint="compile for the `gl330` target")
            return self._execute(launch, values)

    def _texels(self, layout: str, shape: size.Shape, row_axis: int | None = None) -> int:
        return int(size.highest(texel_count(layout, stored_shape(shape, row_axis))))

    def _fits_buffer(self, texels: int, layout: str) -> bool:
        return Format.of(texels, "float32", layout, True).bytes <= self._buffer_limit

    def _fits_buffers(self, launch: Launch, values: Mapping[str, Any]) -> bool:
        tensors = (operand_of(value) for value in values.values())
        counts = [self._texels(launch.layout, x.shape, x.row_axis) for x in tensors]
        return self._fits_buffer(max([launch.most_texels, *counts]), launch.layout)

    def _execute(self, launch: Launch, values: Mapping[str, Any]) -> Any:
        if not launch.uses_buffers:
            check_fits(f"a result of `{launch.name}`", launch.most_texels, self._max_texture_size)
        held: dict[str, Lease] = {}
        resident = False
        for name, value in values.items():
            if isinstance(value, Tensor):
                resident = True
                held[name] = self._executor.converted(value._lease, launch.uses_buffers)
            elif not is_uniform(value):
                held[name] = self._store(
                    f"`{name}`", value, launch.layout, None, launch.uses_buffers
                )
        leases = self._executor.run(launch, held, values)
        results = [
            Tensor(self, lease, result.shape, result.dtype, launch.layout, result.row_axis)
            for lease, result in zip(leases, launch.results, strict=True)
        ]
        returned = results if resident else list(map(self._download, results))
        return tuple(returned) if launch.several else returned[0]

    def _upload(self, array: NDArray[Any], row_axis: int | None) -> Tensor:
        texels = self._texels(self.layout, array.shape, row_axis)
        as_buffer = self.target == "compute" and self._fits_buffer(texels, self.layout)
        with self._context:
            lease = self._store("a tensor", array, self.layout, row_axis, as_buffer)
        return Tensor(self, lease, array.shape, array.dtype.name, self.layout, row_axis)

    def _store(
        self, what: str, array: NDArray[Any], layout: str, row_axis: int | None, as_buffer: bool
    ) -> Lease:
        texels = self._texels(layout, array.shape, row_axis)
        if not as_buffer:
            check_fits(f"{what} of shape {array.shape}", texels, self._max_texture_size)
        lease = self._executor.pool.take(Format.of(texels, array.dtype.name, layout, as_buffer))
        lease.block.write(pack(array, layout, row_axis))
        return lease

    def _download(self, tensor: Tensor) -> NDArray[Any]:
        with self._context:
            values = tensor._lease.block.read()
        unpacked = unpack(values, tensor.shape, tensor._layout, tensor._row_axis)
        return unpacked.astype(tensor.dtype, copy=False)


_default: Device | None = None
_opening = threading.Lock()


def device_for(arguments: Iterable[Any]) -> Device:
    """The device of the first tensor, or else the default one, which opens on first use."""
    global _default
    for argument in arguments:
        if isinstance(argument, Tensor):
            return argument.device
    with _opening:
        _default = _default or Device()
    return _default
