"""Guesses the stand-ins and the facts with which a condition that the solver cannot see into comes out as wanted."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from engine.debugging.recording.calls import argument_texts, plain_argument
from engine.debugging.recording.stand_ins import MissingMethod
from engine.facts.blank import blank_facts, blank_working_memory
from engine.facts.json_codec import json_text
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import asked_paths, call_name, callee_name
from engine.language.syntax.calls import ANY, CallPattern
from engine.language.typed import Constant, Invoke, Typed
from engine.model.types import Primitive

_STEPS = {"==": (0, 1), "<": (-1, 0), "<=": (0, 1), ">": (1, 0), ">=": (0, -1)}  # from the bound: if true, if false
_MIRRORED = str.maketrans("<>", "><")


def deciding_tests(node: Typed, wanted: bool) -> Iterator[tuple[Typed, bool]]:
    """Tests, each with a result, that together give the condition the wanted one."""
    match node := _bare(node):
        case typed.Not():
            yield from deciding_tests(node.operand, not wanted)
        case typed.Logical():
            for each in node.operands if node.is_and == wanted else node.operands[:1]:
                yield from deciding_tests(each, wanted)
        case _:
            yield node, wanted


def steering_answers(
    tests: Sequence[tuple[Typed, bool]], missing: Sequence[MissingMethod]
) -> tuple[tuple[str, str], ...]:
    """A blank answer for each missing method, and those by arguments that the tests ask for."""
    answers = {each.name: each.blank for each in missing}
    for test, wanted in tests:
        for call, value in _asked(test, wanted):
            if isinstance(call, Invoke) and (name := call_name(call)) in answers:
                given = (plain_argument(e.value) if isinstance(e, Constant) else () for e in map(_bare, call.arguments))
                texts = [ANY if each == "null" else each for each in argument_texts(tuple(given))]
                answers[CallPattern.of(name, texts).text] = json_text(value)
    return tuple(answers.items())


def steering_facts(checked: Checked, tests: Sequence[tuple[Typed, bool]]) -> dict[str, Any]:
    """Blank facts, with the XML nodes that the tests look for, and the plain values that they ask for."""
    if not checked.scope.has_working_memory:
        return blank_facts(checked.root)
    memory = blank_working_memory(checked.fact_types, asked_paths(each for each, wanted in tests if wanted))
    for part, value in (each for test, wanted in tests for each in _asked(test, wanted)):
        if isinstance(part, typed.Variable) and isinstance(part.type, Primitive):
            memory[part.type.name] = [value]
    return memory


def _asked(test: Typed, wanted: bool) -> Iterator[tuple[Typed, Any]]:
    """Parts of a test, each with a value that gives the test its result."""
    if isinstance(test, typed.Operation) and test.symbol in _STEPS:
        left, right = _bare(test.left), _bare(test.right)
        for part, bound, symbol in ((left, right, test.symbol), (right, left, test.symbol.translate(_MIRRORED))):
            if isinstance(bound, Constant):
                yield part, _beside(plain_argument(bound.value), _STEPS[symbol][not wanted])
    elif isinstance(test, Invoke) and callee_name(test) == "Match" and len(test.arguments) == 2:
        pattern, text = map(_bare, test.arguments)
        if wanted and isinstance(pattern, Constant) and (word := re.search(r"\w+", str(pattern.value))):
            yield text, word[0]
    else:
        yield test, wanted


def _beside(value: Any, step: int) -> Any:
    """The value itself, or another one in that direction."""
    if isinstance(value, bool):
        return value != bool(step)
    if isinstance(value, int | float | Decimal):
        return value + step
    return value if not step else "Another" if value == "Other" else "Other"


def _bare(node: Typed) -> Typed:
    while isinstance(node, typed.Convert | typed.Admit):
        node = node.operand
    return node
