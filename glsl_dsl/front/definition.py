"""An op before it meets shapes: its text, its parameters and the scope of its free names."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import FunctionType
from typing import Any, Literal

from lark import Token, Tree

from glsl_dsl.errors import CompileError, ShapeError, Source, Span, suggest
from glsl_dsl.front.parser import Syntax, parse, prepare, span_of, subtrees
from glsl_dsl.ir.graph import Function

Operands = Literal["float", "common", "number", "own"]

_NEVER_PARAMETERS = {"inf", "nan", "pi", "True", "False", "None", "np", "numpy", "math"}
_NEVER_PARAMETERS |= {"float", "int", "bool", "float32", "int32", "uint32"}


@dataclass(frozen=True)
class Parameter:
    name: str
    constant: bool = False
    default: Syntax | None = None


@dataclass(frozen=True)
class Helper:
    """Marks an op that stays a function in GLSL."""

    numpy_definition: Callable[..., Any] | None
    operands: Operands
    # What the function means for sizes, if its result can be one.
    on_sizes: Callable[..., Any] | None = None


class _Closure(Mapping[str, Any]):
    """A function's enclosing variables, read late so that an op can call one defined after it."""

    def __init__(self, function: FunctionType) -> None:
        names = function.__code__.co_freevars
        self._cells = dict(zip(names, function.__closure__ or (), strict=True))

    def __getitem__(self, name: str) -> Any:
        try:
            return self._cells[name].cell_contents
        except ValueError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


@dataclass(eq=False)
class Definition:
    name: str
    load: Callable[[], Source]
    scope: Mapping[str, Any] = field(default_factory=dict)
    # Defaults that Python has already evaluated.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Errors inside a library op are reported at the user's call; it takes constants by position.
    in_library: bool = False
    helper: Helper | None = None
    # Free names keep the value that they had when first used, whatever the shapes later.
    captured: dict[str, Any] = field(default_factory=dict)
    traced: dict[Any, Function] = field(default_factory=dict)

    @classmethod
    def from_function(cls, function: FunctionType) -> Definition:
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        scope = ChainMap(_Closure(function), function.__globals__)  # type: ignore[arg-type]
        defaults |= function.__kwdefaults__ or {}
        return cls(function.__name__, lambda: _source_of(function), scope, defaults)

    @classmethod
    def from_text(cls, text: str, filename: str = "<text>") -> Definition:
        source = prepare(text, filename)
        definition = cls("expression", lambda: source)
        if definition.tree.data == "definition":
            definition.name = str(definition.tree.children[0])
        return definition

    @cached_property
    def source(self) -> Source:
        return self.load()

    @cached_property
    def tree(self) -> Syntax:
        return parse(self.source)

    @property
    def text(self) -> str:
        return textwrap.dedent(self.source.text).strip("\n")

    @property
    def body(self) -> Syntax:
        """A `block`, or a formula's expression."""
        return subtrees(self.tree)[-1]

    @cached_property
    def docstring(self) -> str | None:
        first = subtrees(self.body)[:1] if self.tree.data == "definition" else []
        if first and first[0].data == "expression_statement":
            (value,) = subtrees(first[0])
            if value.data == "string":
                return inspect.cleandoc(string_value(value, self.source))
        return None

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        if self.tree.data == "formula":
            return tuple(map(Parameter, sorted(_free_values(self.tree) - _NEVER_PARAMETERS)))
        parameters: dict[str, Parameter] = {}
        constant = False
        for item in subtrees(subtrees(self.tree)[0]):
            if item.data == "keyword_marker":
                constant = True
                continue
            name = str(item.children[0])
            if name in parameters:
                raise CompileError(f"the parameter `{name}` appears twice", self.span(item))
            default = next((part for part in subtrees(item) if part.data != "annotation"), None)
            parameters[name] = Parameter(name, constant, default)
        return tuple(parameters.values())

    def span(self, item: Syntax | Token) -> Span:
        return span_of(item, self.source)

    def bind(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Matches arguments to parameters. Those left to their defaults are left out."""
        names = [parameter.name for parameter in self.parameters]
        positional = [p.name for p in self.parameters if self.in_library or not p.constant]
        if len(args) > len(positional):
            raise ShapeError(
                f"`{self.name}` takes {len(positional)} positional "
                f"({', '.join(positional) or 'none'}), but was given {len(args)}"
            )
        bound = dict(zip(positional, args, strict=False))
        for name, value in keywords.items():
            if name not in names:
                hint = suggest(name, names) or f"its parameters are {', '.join(names) or 'none'}"
                raise ShapeError(f"`{self.name}` has no parameter `{name}`", hint=hint)
            if name in bound:
                raise ShapeError(f"`{self.name}` was given `{name}` twice")
            bound[name] = value
        for parameter in self.parameters:
            if parameter.name not in bound and parameter.default is None:
                raise ShapeError(f"`{self.name}` needs a value for `{parameter.name}`")
        return bound


def _source_of(function: FunctionType) -> Source:
    hint = 'pass its text instead: op("def f(x): ...") or op("a * b + 1")'
    if function.__name__ == "<lambda>":
        raise CompileError("a lambda cannot be an op", hint=hint)
    try:
        lines, first_line = inspect.getsourcelines(function.__code__)
    except OSError:
        message = f"the source of `{function.__name__}` is not available"
        raise CompileError(message, hint=hint) from None
    return prepare("".join(lines), function.__code__.co_filename, first_line)


def _free_values(tree: Syntax) -> set[str]:
    """Names used as values: in `sign(mean)`, `mean` is one and `sign` is not."""
    called = {id(call.children[0]) for call in tree.find_data("call")}
    return {str(name.children[0]) for name in tree.find_data("name") if id(name) not in called}


def string_value(tree: Tree[Token], source: Source) -> str:
    try:
        return "".join(ast.literal_eval(str(part)) for part in tree.children)
    except (SyntaxError, ValueError):
        raise CompileError("this string is not valid", span_of(tree, source)) from None
