"""Defines generated functions so that their errors name the rule and the place."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from traceback import walk_tb
from typing import Any

from engine.compiler.code import Code, Site
from engine.compiler.tables import ROW
from engine.language.checking.rulesets import Checked
from engine.model.documents import Rule
from engine.model.errors import Place, RuleError, RunError
from engine.model.syntax import MarkedSpan
from engine.runtime.activations import FACT

_HOST_ERROR_KINDS = {ZeroDivisionError: "DivideByZero", KeyError: "KeyNotFound", IndexError: "IndexOutOfRange"}
_LOCATING = """
try:
    BODY
except EXCEPTION as error:
    raise LOCATED(error)
"""


def define(code: Code, checked: Checked, signature: str, body: list[ast.stmt], purpose: str) -> Callable[..., Any]:
    code.leave()
    guarded = code.fill(_LOCATING, BODY=body, EXCEPTION=Exception, LOCATED=partial(_located, checked, code.sites))
    return code.define(code.fill(f"def {signature}:\n BODY", BODY=guarded), purpose)


def _located(checked: Checked, sites: Sequence[Site | None], error: Exception) -> Exception:
    """An error from outside any rule, as from an observer or from another generated function, is left as it is."""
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
    error.place = replace(
        _place(checked, site, [frame.f_locals for frame, _ in frames]), facts=_facts_at_hand(outermost.f_locals)
    )
    return error


def _place(checked: Checked, site: Site, frames: Sequence[dict[str, Any]]) -> Place:
    """Equal cells of a table share their code, so the row is the one that the run had reached."""
    place, span = checked.places.of(*site)[0], site.node.span
    rows = [each[ROW.name] for each in frames if ROW.name in each]
    if rows and place.row and isinstance(site.item, Rule) and isinstance(span, MarkedSpan) and span.cell:
        return checked.places.of_cell(site.item, (rows[-1], span.cell[1]), site.node)[0]
    return place


def _facts_at_hand(variables: dict[str, Any]) -> tuple[str, ...]:
    """In inference mode: `fact` while a fact is tested, and the entries `e0`, `e1`… in joins and actions."""
    if "m" not in variables:
        return ()
    entries = (variables[name] for name in sorted(variables) if name[0] == "e" and name[1:].isdigit())
    facts = [variables["fact"]] if "fact" in variables else [entry[FACT] for entry in entries if entry]
    return tuple(variables["m"].label(each) for each in facts)
