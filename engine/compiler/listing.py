"""The generated code as text for people to read, with the rule that each part comes from."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from functools import partial
from reprlib import Repr

from engine.compiler.inference.matcher import Matcher
from engine.compiler.options import CompilerOptions, GeneratedFunction
from engine.compiler.root.members import MemberUse
from engine.compiler.root.programs import Layout, compile_rules
from engine.language.checking.rulesets import Checked

# Python takes a comment on the first two lines for the name of an encoding, so they hold no users' text.
_HEADING = "# The code that Rule Composer generates. It is for reading, and does not run by itself."
_DEEPEST = 120  # `ast.unparse` recurses


def generated_code(checked: Checked, without: Iterable[str] = (), *, with_events: bool = False) -> str:
    """The listing of a ruleset's code for facts that are dicts or XML, less the fast paths in `without`."""
    listing = CodeListing()
    options = CompilerOptions(without, listing.add)
    if checked.scope.has_working_memory:
        Matcher(checked, options, is_session=False, with_events=with_events, with_rows=False).compile_all()
    else:
        layout: Layout = "any" if checked.root.selector else "dicts"
        compile_rules(checked, MemberUse(checked.nodes), layout, with_events=with_events, options=options)
    return listing.text()


class CodeListing:
    """Collects functions as Python source, in which users' text is only ever a string or part of a comment."""

    def __init__(self) -> None:
        self._parts = [_HEADING]

    def add(self, function: GeneratedFunction) -> None:
        annotator = _Annotator(function)
        source = ast.unparse(annotator.generic_visit(function.tree))
        legend = (_comment(f"  {name} = {value}") for name, value in annotator.legend.items())
        self._parts.append("\n".join((_comment(function.purpose), *legend, source)))

    def text(self) -> str:
        return "\n\n\n".join(self._parts) + "\n"


class _Annotator(ast.NodeTransformer):
    """Names a function's constants, and puts a comment where its code starts on another part of a rule."""

    def __init__(self, function: GeneratedFunction) -> None:
        self.legend: dict[str, str] = {}
        self._function = function
        self._origin = ""
        self._depth = 0

    def visit(self, node: ast.AST) -> list[ast.AST] | ast.AST:
        comments = [*self._comments(node)] if isinstance(node, ast.stmt) else None
        if self._depth >= _DEEPEST and isinstance(node, ast.expr):
            return ast.Constant(...)
        self._depth += 1
        changed: ast.AST = super().visit(node)
        self._depth -= 1
        if isinstance(changed, ast.If) and getattr(changed.test, "value", None) is True and not changed.orelse:
            return [*(comments or ()), *changed.body]  # as Python does
        return changed if comments is None else [*comments, changed]

    def _comments(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        own = (each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr))
        lines = (getattr(node, "lineno", 0) for each in own for node in ast.walk(each))
        origin = next(filter(None, map(self._function.origins.__getitem__, lines)), self._origin)
        if origin != self._origin:
            self._origin = origin
            yield ast.Expr(ast.Name(_comment(origin)))

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Name(hex(node.value)) if type(node.value) is int and node.value.bit_length() > 64 else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._function.constants:
            return node
        value = self._function.constants[node.id]
        called = getattr(value.func if isinstance(value, partial) else value, "__name__", "")
        if getattr(builtins, called, None) is value:
            return ast.Name(called)
        if called:
            return ast.Name(f"{re.sub('[^A-Za-z0-9]+', '_', called).strip('_')}_{node.id}")
        self.legend[node.id] = _Summary().repr(value)
        return node


class _Summary(Repr):
    """Spells a constant in short, and the same at every compilation."""

    def repr_int(self, x: int, level: int) -> str:
        return str(x) if x.bit_length() <= 64 else f"<{x.bit_length()} bits>"

    def repr_instance(self, x: object, level: int) -> str:
        is_value = type(x).__module__ in ("builtins", "decimal", "datetime") and type(x) is not object
        return repr(x) if is_value and not callable(x) else f"<{getattr(x, '__name__', type(x).__name__)}>"


def _comment(text: str) -> str:
    return "# " + "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
