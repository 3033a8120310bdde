"""Carries out a launch's steps. Everything here needs the context to be current."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from glsl_dsl.ir.dtypes import as_number
from glsl_dsl.runtime.launch import Draw, Launch, Rebind
from glsl_dsl.runtime.memory import Block, Lease, Pool
from glsl_dsl.runtime.shaders import Linked, ShaderCache

# The least that OpenGL promises along one axis of a dispatch.
MOST_GROUPS = 65_535


class Executor:
    def __init__(self, gl: Any) -> None:
        self._gl = gl
        self.pool = Pool(gl)
        self.shaders = ShaderCache(gl)
        self.passes_run = 0

    def run(
        self, launch: Launch, held: dict[str, Lease], numbers: Mapping[str, Any]
    ) -> list[Lease]:
        """`held` starts as the inputs, by name."""
        for step in launch.steps:
            if isinstance(step, Rebind):
                moved = {to: held[source] for to, source in step.sources.items() if source}
                for name in step.sources:
                    held.pop(name, None)
                held |= moved
                del moved
            else:
                held |= self._pass(step, launch.vertex, held, numbers)
        return [held[result.storage] for result in launch.results]

    def _pass(
        self, draw: Draw, vertex: str | None, held: Mapping[str, Lease], numbers: Mapping[str, Any]
    ) -> dict[str, Lease]:
        written = {name: self.pool.take(form) for name, form in draw.outputs}
        if not draw.texels:
            return written
        linked = self.shaders.get(draw.source, vertex)
        for name, value in draw.sizes:
            linked.set(name, value)
        for name, source, dtype in draw.numbers:
            linked.set(name, as_number(numbers[source], dtype))
        targets = [lease.block for lease in written.values()]
        if vertex:
            for unit, (name, storage) in enumerate(draw.inputs):
                held[storage].block.handle.use(unit)
                linked.set(name, unit)
            self._draw(linked, targets)
        else:
            self._dispatch(
                linked, [held[name].block for _, name in draw.inputs] + targets, draw.groups
            )
        self.passes_run += 1
        return written

    def _draw(self, linked: Linked, targets: Sequence[Block]) -> None:
        if len(targets) > 1:
            framebuffer = self._gl.framebuffer([target.handle for target in targets])
        elif (framebuffer := targets[0].framebuffer) is None:
            framebuffer = targets[0].framebuffer = self._gl.framebuffer([targets[0].handle])
        framebuffer.use()
        linked.triangle.render(vertices=3)
        if len(targets) > 1:
            self.pool.unbind_framebuffer()
            framebuffer.release()

    def _dispatch(self, linked: Linked, buffers: Sequence[Block], groups: int) -> None:
        for binding, block in enumerate(buffers):
            block.handle.bind_to_storage_buffer(binding)
        rows = -(-groups // MOST_GROUPS)
        linked.program.run(-(-groups // rows), rows)
        # Whatever comes next (a dispatch, a read or a copy to a texture) must see these writes.
        self._gl.memory_barrier()

    def converted(self, lease: Lease, to_buffer: bool) -> Lease:
        """The same texels in a buffer or in a texture, copied on the device."""
        block = lease.block
        if block.format.is_buffer == to_buffer:
            return lease
        other = self.pool.take(block.format._replace(is_buffer=to_buffer))
        if to_buffer:
            block.handle.read_into(other.block.handle)
        else:
            other.block.handle.write(block.handle)
        return other
