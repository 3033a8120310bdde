"""Random well-typed ops with views, reductions and gathers, as source text."""

import random

import numpy as np

from tests.fuzz.generator import (
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    SIZES,
    RandomOp,
    ScalarWriter,
    Variable,
    finished,
    random_parameters,
)


class TensorWriter(ScalarWriter):
    """Chains of views, reductions and gathers, with elementwise steps between them."""

    def __init__(self, chance: random.Random, parameters: list[Variable]) -> None:
        super().__init__(chance)
        self.scope = list(parameters)

    def step(self) -> None:
        source = self.chance.choice(self.scope + self.scope[-1:] * 4)
        kinds = [self.elementwise] * 3 + [self.reshape, self.broadcast]
        if source.shape:
            kinds += [self.transpose, self.slice, self.slice, self.gather, self.gather]
            kinds += [self.reduction] * 3 + [self.blocks, self.chance.choice(self.rare_kinds())]
        kind = self.chance.choice(kinds)
        text, dtype, shape = kind(source)
        if np.prod(shape) <= 20_000 and len(shape) <= 7:
            self.features.add(kind.__name__)
            self.scope.append(Variable(self.fresh_name(), dtype, tuple(map(int, shape))))
            self.write(1, f"{self.scope[-1].name} = {text}")

    def rare_kinds(self):
        return [self.ordering, self.branch_on_reduction, self.loop_on_reduction]

    def elementwise(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        operands, shape = [source], source.shape
        for other in self.chance.sample(self.scope, min(2, len(self.scope))):
            if all(
                m == n or 1 in (m, n) for m, n in zip(shape[::-1], other.shape[::-1], strict=False)
            ):
                operands.append(other)
                shape = np.broadcast_shapes(shape, other.shape)
        dtype = self.chance.choice([source.dtype, source.dtype, *NUMBERS])
        # Every operand is mentioned, so that the shape is known.
        terms = [self.cast(each.name, each.dtype, dtype) for each in operands]
        terms[self.chance.randrange(len(terms))] += (
            f" {'^' if dtype == BOOL else self.chance.choice('+*')} "
            + self.expression(dtype, operands, 1)
        )
        return f" {'^' if dtype == BOOL else self.chance.choice('+-')} ".join(terms), dtype, shape

    def reshape(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        left, shape = int(np.prod(source.shape)), []
        for _ in range(self.chance.randint(0, 2) if left else 0):
            shape.append(self.chance.choice([n for n in range(1, left + 1) if left % n == 0]))
            left //= shape[-1]
        written = (*shape, self.chance.choice([left, -1]) if left else 0)
        return f"reshape({source.name}, shape={written})", source.dtype, (*shape, left)

    def broadcast(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        sizes = [self.chance.choice(SIZES[:5]) if n == 1 else n for n in source.shape]
        shape = (*self.chance.choice([(), (1,), (2,), (3,)]), *sizes)
        return f"broadcast_to({source.name}, shape={shape})", source.dtype, shape

    def transpose(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        axes = tuple(self.chance.sample(range(len(source.shape)), len(source.shape)))
        shape = tuple(source.shape[axis] for axis in axes)
        return f"transpose({source.name}, axes={axes})", source.dtype, shape

    def slice(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        parts = []
        for size in source.shape:
            forms = [":", ":", "1:", ":-1", "::2", "::-1", "1::3", "2:", "4:", "-2::-2", ":, None"]
            forms = forms if size > 4 else [":", ":", "::-1", "::2", "-1:", "None, :"]
            parts.append(self.chance.choice(forms + ["0", "-1"] * (size > 0)))
        subscript = f"[{', '.join(parts)}]"
        shape = eval(f"x{subscript}", {"x": np.empty(source.shape)}).shape
        return source.name + subscript, source.dtype, shape

    def reduction(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        rank = len(source.shape)
        names = ["sum", "sum", "mean", "all", "any", "min", "max", "prod"]
        name = self.chance.choice(names + ["argmax", "argmin"] * (0 not in source.shape))
        several = tuple(self.chance.sample(range(rank), self.chance.randint(1, rank)))
        axes = [None, -1, self.chance.randrange(rank)] + [several] * (not name.startswith("arg"))
        axis, keepdims = self.chance.choice(axes), self.chance.random() < 0.5
        counted = INT if source.dtype == BOOL else source.dtype
        dtypes = {"mean": FLOAT, "all": BOOL, "any": BOOL, "sum": counted, "prod": counted}
        dtype = INT if name.startswith("arg") else dtypes.get(name, source.dtype)
        shape = np.zeros(source.shape).sum(axis=axis, keepdims=keepdims).shape
        return f"{source.name}.{name}(axis={axis}, keepdims={keepdims})", dtype, shape

    def gather(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        axis = self.chance.randrange(len(source.shape))
        size, picked = source.shape[axis], self.chance.choice(self.scope)
        if np.prod(picked.shape) < 70 and picked.dtype != FLOAT:
            indices, shape = self.cast(picked.name, picked.dtype, INT), picked.shape
        else:
            shape = (self.chance.choice(SIZES),)
            indices = f"arange({shape[0]}) * {self.chance.choice([1, 3, -2])}"
        if self.chance.random() < 0.6:
            indices = f"({indices}) % {size + 2} - 1"
        result = (*source.shape[:axis], *shape, *source.shape[axis + 1 :])
        if axis == 0 and self.chance.random() < 0.3:
            return f"{source.name}[{indices}]", source.dtype, result
        mode = self.chance.choice(["fill", "clip", "wrap"]) if size else "fill"
        return f"gather({source.name}, {indices}, axis={axis}, mode='{mode}')", source.dtype, result

    def blocks(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        """`gather_nd` or `gather_slices`."""
        depth, count = self.chance.randint(1, len(source.shape)), self.chance.choice(SIZES)
        mode = self.chance.choice(["fill", "clip", "wrap"]) if 0 not in source.shape else "fill"
        starts = f"(arange({count * depth}) * 5 % 7 - 1).reshape({count}, {depth})"
        arguments = f"{source.name}, {starts}, mode='{mode}'"
        if self.chance.random() < 0.5:
            return f"gather_nd({arguments})", source.dtype, (count, *source.shape[depth:])
        sizes = tuple(self.chance.randint(min(n, 1), n) for n in source.shape[:depth])
        shape = (count, *sizes, *source.shape[depth:])
        return f"gather_slices({arguments}, slice_sizes={sizes})", source.dtype, shape

    def ordering(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        name = self.chance.choice(["cumsum", "cumsum", "sort", "argsort"])
        counts = name == "argsort" or (name, source.dtype) == ("cumsum", BOOL)
        text = f"{name}({source.name}, axis={self.chance.randrange(len(source.shape))})"
        return text, INT if counts else source.dtype, source.shape

    def largest(self, name: str, rank: int) -> str:
        return f"{name}.max(axis={self.chance.randrange(rank)}, keepdims=True)"

    def branch_on_reduction(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        name = self.fresh_name()
        self.write(1, f"{name} = {source.name}")
        self.write(1, f"if {name} != {self.largest(name, len(source.shape))}:")
        self.write(2, f"{name} = {self.expression(source.dtype, [source], 1)}")
        return name, source.dtype, source.shape

    def loop_on_reduction(self, source: Variable) -> tuple[str, str, tuple[int, ...]]:
        name = self.fresh_name()
        self.write(1, f"{name} = {self.cast(source.name, source.dtype, INT)}")
        self.write(1, f"for _ in range({self.chance.choice([2, 11])}):")
        self.write(2, f"{name} = 3 * {name}[..., ::-1] - {self.largest(name, len(source.shape))}")
        return name, INT, source.shape


def tensor_op(chance: random.Random) -> RandomOp:
    parameters = random_parameters(chance)
    writer = TensorWriter(chance, parameters)
    for _ in range(chance.randint(2, 5)):
        writer.step()
    results = writer.scope[-1:] + chance.sample(writer.scope, chance.choice([0, 0, 1]))
    return finished(writer, parameters, ", ".join(variable.name for variable in results))
