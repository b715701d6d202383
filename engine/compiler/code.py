"""Builds and compiles Python syntax trees, and finds the rule behind an error in one.

No rule text becomes source: its names and values are constants or globals.
"""

from __future__ import annotations

import ast
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from traceback import walk_tb
from typing import Any, NamedTuple, TypeVar

from engine.compiler.options import DEFAULT_OPTIONS, CompilerOptions, GeneratedFunction
from engine.language.checking.rulesets import Checked
from engine.model.documents import NamedCondition, Rule
from engine.model.errors import Part, Place, RuleError, RunError
from engine.model.syntax import MarkedSpan, Node
from engine.runtime.agenda import FACT
from engine.runtime.operations import WrapLog

_LOAD, _STORE = ast.Load(), ast.Store()
_INLINE_TYPES = frozenset({int, str, bool, float, type(None)})
# All of Python's own names that generated code can use.
_BUILT_INS = (Exception, dict, getattr, hasattr, id, int, len, list, sorted, str, tuple, type)
_SMALL = 2**30 - 1  # Python compares numbers of this size, one machine word, much faster than larger ones
_NO_RULE = {"lineno": 1, "col_offset": 0}

_HOST_ERROR_KINDS = {
    ZeroDivisionError: "DivideByZero",
    KeyError: "KeyNotFound",
    IndexError: "IndexOutOfRange",
    MemoryError: "OutOfMemory",
}
_LOCATING = """
try:
    BODY
except Exception as error:
    raise LOCATED(error)
"""

K = TypeVar("K")
V = TypeVar("V")

# Compiling adds to tables that a ruleset's functions share, so threads take turns at it.
_COMPILING = threading.RLock()


class Local(NamedTuple):
    """A local variable, to fill a hole with."""

    name: str


HITS = Local("hits")  # set by a table's condition, for its action
ROW = Local("table_row")


class Site(NamedTuple):
    """The place in a rule that a line of generated code stands for."""

    item: Rule | NamedCondition
    part: Part
    node: Node

    def __str__(self) -> str:
        return f'{"rule" if isinstance(self.item, Rule) else "condition"} "{self.item.name}", {self.part}'


class Code:
    """Builds one generated function.

    Each line number stands for a site in a rule, so a traceback shows where a run failed at no cost to the run.
    """

    def __init__(self, checked: Checked, options: CompilerOptions = DEFAULT_OPTIONS, wraps: WrapLog | None = None):
        self.checked = checked
        self.options = options
        self.wraps = wraps  # where the code tells of whole numbers that wrap around
        self.globals: dict[str, Any] = {"__builtins__": {}} | {each.__name__: each for each in _BUILT_INS}
        self.sites: list[Site | None] = [None, None]
        self.at: dict[str, Any] = _NO_RULE
        self._names: dict[int, str] = {}

    def enter(self, site: Site) -> None:
        """Gives the nodes that are built next a line number that stands for this site."""
        self.at = {"lineno": len(self.sites), "col_offset": 0}
        self.sites.append(site)

    def leave(self) -> None:
        self.at = _NO_RULE

    def constant(self, value: Any) -> ast.expr:
        if type(value) in _INLINE_TYPES:
            return ast.Constant(value, **self.at)
        name = self._names.get(id(value))
        if name is None:
            name = self._names[id(value)] = f"g{len(self._names)}"
            self.globals[name] = value
        return ast.Name(name, _LOAD, **self.at)

    def bounds(self, numbers: range) -> tuple[int, int]:
        """The least and greatest value for a quick range test. What lies beyond them must get a full one."""
        low, high = numbers.start, numbers.stop - 1
        return (max(low, -_SMALL), min(high, _SMALL)) if self.options.small_ints else (low, high)

    def load(self, name: str) -> ast.Name:
        return ast.Name(name, _LOAD, **self.at)

    def store(self, name: str) -> ast.Name:
        return ast.Name(name, _STORE, **self.at)

    def call(self, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
        return ast.Call(self.constant(function), [*arguments], [], **self.at)

    def compare(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
        return ast.Compare(left, [operator], [right], **self.at)

    def is_none(self, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Constant):  # Python warns of `is` with a literal
            return self.constant(value.value is None)
        return self.compare(value, ast.Is(), self.constant(None))

    def all_of(self, tests: Sequence[ast.expr]) -> ast.expr:
        if len(tests) > 1:
            return ast.BoolOp(ast.And(), [*tests], **self.at)
        return tests[0] if tests else self.constant(True)

    def tuple_of(self, items: Sequence[ast.expr], *, is_target: bool = False) -> ast.expr:
        return ast.Tuple([*items], _STORE if is_target else _LOAD, **self.at)

    def item(self, owner: str, index: int) -> ast.expr:
        return ast.Subscript(self.load(owner), self.constant(index), _LOAD, **self.at)

    def function(self, parameter: str, result: ast.expr) -> ast.expr:
        return ast.Lambda(ast.arguments([], [ast.arg(parameter, **self.at)], None, [], [], None, []), result, **self.at)

    def expression(self, template: str, **holes: Any) -> ast.expr:
        """As `fill`, for a template that is one expression."""
        (statement,) = self.fill(template, **holes)
        assert isinstance(statement, ast.Expr)
        return statement.value

    def choice(self, test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
        return ast.IfExp(test, then, otherwise, **self.at)

    def branch(self, test: ast.expr, then: list[ast.stmt], otherwise: Sequence[ast.stmt] = ()) -> ast.stmt:
        return ast.If(test, then or [ast.Pass(**self.at)], [*otherwise], **self.at)

    def member(self, owner: str, name: str, *, is_attribute: bool, is_target: bool = False) -> ast.expr:
        context = _STORE if is_target else _LOAD
        if is_attribute:
            return ast.Attribute(self.load(owner), name, context, **self.at)
        return ast.Subscript(self.load(owner), self.constant(name), context, **self.at)

    def dispatch(self, variable: str, cases: Sequence[list[ast.stmt]], first: int) -> list[ast.stmt]:
        """Runs the case whose number `variable` holds."""
        return self.halving(variable, cases, first, lambda *parts: [self.branch(*parts)])

    def halving(self, variable: str, cases: Sequence[V], first: int, choose: Callable[[ast.expr, V, V], V]) -> V:
        """A binary search for the case whose number `variable` holds, counting from `first`."""
        if not (half := len(cases) // 2):
            return cases[0]
        is_low = self.compare(self.load(variable), ast.Lt(), self.constant(first + half))
        low = self.halving(variable, cases[:half], first, choose)
        return choose(is_low, low, self.halving(variable, cases[half:], first + half, choose))

    def fill(self, template: str, **holes: Any) -> list[ast.stmt]:
        """Copies a template of our own, with its capitalised names replaced.

        A hole takes statements, an expression, or any other value as a constant. A `Local` renames, and so does text
        after a dot.
        """
        return self._copy(_parsed(template), holes)  # type: ignore[no-any-return]

    def _copy(self, node: Any, holes: dict[str, Any]) -> Any:
        if type(node) is list:
            copies = (self._copy(each, holes) for each in node)
            return [item for each in copies for item in (each if type(each) is list else [each])]
        if type(node) is ast.Name and node.id in holes:
            filling = holes[node.id]
            if type(filling) is Local:
                return ast.Name(filling.name, node.ctx, **self.at)
            return filling if isinstance(filling, ast.expr) else self.constant(filling)
        if type(node) is ast.Expr and type(node.value) is ast.Name:
            return holes[node.value.id]
        if type(node) is ast.Attribute and node.attr in holes:
            return ast.Attribute(self._copy(node.value, holes), holes[node.attr], node.ctx, **self.at)
        if not isinstance(node, ast.AST) or not node._fields:
            return node
        fields = {name: self._copy(getattr(node, name), holes) for name in node._fields}
        return type(node)(**fields, **(self.at if node._attributes else {}))

    def define(self, signature: str, body: list[ast.stmt], purpose: str) -> Callable[..., Any]:
        """Compiles the function, so that its errors name the rule and the place."""
        self.leave()
        if any(self.sites):  # any other function can be cached without keeping the ruleset alive
            located = partial(_located, self.checked, self.sites)
            body = self.fill(_LOCATING, BODY=body, LOCATED=located)
        (function,) = self.fill(f"def {signature}:\n BODY", BODY=body)
        assert isinstance(function, ast.FunctionDef)
        exec(compile(ast.Module([function], []), "<rules>", "exec"), self.globals)
        if self.options.on_define is not None:
            origins = [str(each or "") for each in self.sites]
            self.options.on_define(GeneratedFunction(purpose, function, self.globals, origins))
        return self.globals[function.name]  # type: ignore[no-any-return]


@cache
def _parsed(template: str) -> list[ast.stmt]:
    return ast.parse(template).body


def _located(checked: Checked, sites: Sequence[Site | None], error: Exception) -> Exception:
    """The error with its place. One from outside any rule, as from an observer, is left as it is."""
    frames = [*walk_tb(error.__traceback__)]
    outermost = frames[0][0]
    # An aggregate's parts are functions of their own, which share these globals.
    site = sites[[line for frame, line in frames if frame.f_globals is outermost.f_globals][-1]]
    if site is None:
        return error
    if not isinstance(error, RuleError) or error.rule is not None:  # from a host, or from a ruleset that it ran
        name = type(error).__name__
        kind = next((each for type_, each in _HOST_ERROR_KINDS.items() if isinstance(error, type_)), None)
        cause = error
        if isinstance(cause, RuleError):
            error = RunError(cause.kind, str(cause))
        else:
            error = RunError(kind or name.removesuffix("Exception") or "Host", f"{name}: {cause}")
        error.__cause__ = cause
    place = _place(checked, site, [frame.f_locals for frame, _ in frames])
    error.place = replace(place, facts=_facts_at_hand(outermost.f_locals))
    return error


def _place(checked: Checked, site: Site, frames: Sequence[dict[str, Any]]) -> Place:
    """Where the run failed. Equal cells of a table share their code, so the row is the one that it had reached."""
    place, span = checked.places.of(*site)[0], site.node.span
    rows = [each[ROW.name] for each in frames if ROW.name in each]
    if rows and place.row and isinstance(site.item, Rule) and isinstance(span, MarkedSpan) and span.cell:
        return checked.places.of_cell(site.item, (rows[-1], span.cell[1]), site.node)[0]
    return place


def _facts_at_hand(variables: dict[str, Any]) -> tuple[str, ...]:
    """Labels the facts that inference was at: `fact` in tests, and the entries `e0`, `e1`… in joins and actions."""
    if "m" not in variables:
        return ()
    entries = (variables[name] for name in sorted(variables) if name[0] == "e" and name[1:].isdigit())
    facts = [variables["fact"]] if "fact" in variables else [entry[FACT] for entry in entries if entry]
    return tuple(variables["m"].label(each) for each in facts)


class OnDemand(dict[K, V]):
    """A dict that compiles each value when it is first asked for."""

    def __init__(self, make: Callable[[K], V]) -> None:
        self._make = make

    def __missing__(self, key: K) -> V:
        with _COMPILING:
            if key not in self:
                self[key] = self._make(key)
        return self[key]
