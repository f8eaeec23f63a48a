"""Arithmetic on sizes, as in `3 * n` and `(n + 7) / 8`. It is parsed and walked, never run."""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

MAX_LENGTH = 200
_MAX_SHIFT = 64
_CHARACTERS = re.compile(r"[\w .,()+*/%<>-]+", re.A)
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max}
_Evaluator = Callable[[Mapping[str, int]], Any]


def _shifted(value: int, places: int) -> int:
    if places > _MAX_SHIFT:
        raise OverflowError(places)
    return value << places


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.LShift: _shifted,
    ast.RShift: operator.rshift,
}


class DeclarationError(ValueError):
    """Whoever read the text adds its file and line."""

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause)
        self.cause, self.next_step = cause, next_step


@dataclass(frozen=True)
class Expression:
    text: str
    is_real: bool = False  # or else it has only whole numbers, and / rounds down
    is_made: bool = False  # of others, and so of any length

    @functools.cached_property
    def _tree(self) -> ast.expr:
        try:
            if (self.is_made or len(self.text) <= MAX_LENGTH) and _CHARACTERS.fullmatch(self.text):
                tree = ast.parse(self.text.strip(), mode="eval").body
                if self._is_plain(tree):
                    return tree
        except SyntaxError:
            pass
        numbers = "numbers" if self.is_real else "whole numbers"
        raise DeclarationError(
            f"'{self.text[:MAX_LENGTH]}' is not a plain expression",
            f"Use {numbers}, sizes, + - * / % << >>, min and max, like (n + 7) / 8.",
        )

    def _is_plain(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value):
                return type(value) is int or (type(value) is float and self.is_real)
            case ast.Name():
                return True
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self._is_plain(operand)
            case ast.BinOp(left, op, right):
                return type(op) in _OPERATORS and self._is_plain(left) and self._is_plain(right)
            case ast.Call(ast.Name(name), [_, _, *_] as given, []):
                return name in _FUNCTIONS and all(map(self._is_plain, given))
        return False

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """Asking for them also checks the text."""
        nodes = list(ast.walk(self._tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        return frozenset(n.id for n in nodes if isinstance(n, ast.Name) and n not in called)

    def value(self, sizes: Mapping[str, int]) -> Any:
        """An ArithmeticError means that it has none for these sizes."""
        try:
            found = self._evaluate(sizes)
        except (TypeError, ValueError) as error:  # a shift of a fraction, or by less than nothing
            raise ArithmeticError(self.text) from error
        if not math.isfinite(found):
            raise OverflowError(self.text)
        return found

    @functools.cached_property
    def _evaluate(self) -> _Evaluator:
        return self._evaluator(self._tree)

    def _evaluator(self, node: ast.expr) -> _Evaluator:
        match node:
            case ast.Constant(value):
                return lambda _: value
            case ast.Name(name):
                return operator.itemgetter(name)
            case ast.UnaryOp(op, operand):
                inner, sign = self._evaluator(operand), -1 if isinstance(op, ast.USub) else 1
                return lambda sizes: inner(sizes) * sign
            case ast.BinOp(left, op, right):
                is_whole = isinstance(op, ast.Div) and not self.is_real
                apply = operator.floordiv if is_whole else _OPERATORS[type(op)]
                first, second = self._evaluator(left), self._evaluator(right)
                return lambda sizes: apply(first(sizes), second(sizes))
            case ast.Call(ast.Name(name), given):
                choose, parts = _FUNCTIONS[name], [*map(self._evaluator, given)]
                return lambda sizes: choose([part(sizes) for part in parts])
        raise AssertionError(node)

    def __reduce__(self) -> tuple[type, tuple[str, bool, bool]]:
        """Without its evaluator, which cannot be pickled."""
        return Expression, (self.text, self.is_real, self.is_made)
