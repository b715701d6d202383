"""Compiles a checked ruleset, or one named condition, into a function that can be called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from engine.compiler.code import Code
from engine.compiler.expressions import ExpressionCompiler
from engine.compiler.options import DEFAULT_OPTIONS, CompilerOptions
from engine.compiler.root.agenda import AgendaWriter
from engine.compiler.root.members import MemberCacheCompiler, MemberUse, load_members, local_members, validation
from engine.language.checking.rulesets import Checked
from engine.language.typed import Typed
from engine.runtime.operations import WrapLog

# Code for "dicts" or plain "objects" holds members in variables, and declines facts of any other make.
Layout: TypeAlias = Literal["dicts", "objects", "any"]
_LAYOUTS = {"dicts": "on plain dicts", "objects": "on plain objects", "any": "on facts of any make"}

# A ruleset's program takes facts, an observer and a cancel signal. It gives whether it halted, or None if it declines.
Program: TypeAlias = Callable[..., Any]


def compile_rules(
    checked: Checked,
    use: MemberUse,
    layout: Layout,
    *,
    with_events: bool,
    wraps: WrapLog | None = None,
    options: CompilerOptions = DEFAULT_OPTIONS,
) -> Program:
    """The program for facts of one layout. With events, it tells its observer of every evaluation."""
    code, in_attributes = Code(checked, options, wraps), layout == "objects"
    local = {} if layout == "any" or not options.local_members else local_members(use, in_attributes=in_attributes)
    start = validation(code, use, local)
    if layout != "any":
        start += load_members(code, local, in_attributes=in_attributes)
    if use.runs_host_code and options.member_cache:
        caching = MemberCacheCompiler(code, use, in_attributes)
        body = AgendaWriter(code, caching, with_events=with_events).body()
        start += caching.start()
    else:
        fields = {field: local[path] for field, path in use.paths.items() if path in local}
        expressions = ExpressionCompiler(code, fields, in_attributes)
        body = AgendaWriter(code, expressions, with_events=with_events).body()
    return code.define("run(facts, observer, cancel)", start + body, f"Runs the rules {_LAYOUTS[layout]}")


def compile_condition(checked: Checked, index: int, condition: Typed, wraps: WrapLog | None = None) -> Program:
    """The program of a named condition, which takes the facts and gives true or false."""
    code, use = Code(checked, wraps=wraps), MemberUse([condition])
    expressions = ExpressionCompiler(code)
    expressions.begin(checked.ruleset.conditions[index], "if", condition)
    body = validation(code, use, {}) + code.fill("return VALUE", VALUE=expressions.condition(condition))
    return code.define("test(facts)", body, "Tests a named condition")
