"""Size expressions as a manifest holds them: an integer, a name, or `[operator, a, b]`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, TypeAlias

from glsl_dsl.ir import size
from glsl_dsl.ir.size import Atom, Dim

Size: TypeAlias = int | str | list[Any]

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    **size.OPERATIONS,
}


def encode(dim: Dim) -> Size:
    terms = [
        _chain("*", [*([factor] if factor != 1 or not atoms else []), *map(_encode_atom, atoms)])
        for atoms, factor in size.terms_of(dim).items()
    ]
    return _chain("+", terms or [0])


def _encode_atom(atom: Atom) -> Size:
    return [atom.kind, *map(encode, atom.args)] if atom.args else atom.key


def _chain(symbol: str, operands: list[Size]) -> Size:
    return reduce(lambda left, right: [symbol, left, right], operands)


def evaluate(expression: Size, sizes: Mapping[str, int]) -> int:
    if isinstance(expression, int):
        return expression
    if isinstance(expression, str):
        return sizes[expression]
    symbol, left, right = expression
    return int(OPERATORS[symbol](evaluate(left, sizes), evaluate(right, sizes)))


def describe(expression: Size) -> int | str:
    """For people: a number, a name, or a formula."""
    decoded = _decode(expression)
    return decoded if isinstance(decoded, int) else str(decoded)


def _decode(expression: Size) -> Dim:
    if isinstance(expression, list):
        decoded: Dim = OPERATORS[expression[0]](*map(_decode, expression[1:]))
        return decoded
    return size.dimension(expression) if isinstance(expression, str) else expression
