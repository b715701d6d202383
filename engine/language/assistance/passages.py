"""Every piece of text in a ruleset, and the way to put new text in its place."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from engine.background import paced
from engine.language.assistance.snippets import Variables
from engine.language.parsing import parse_actions, parse_condition, parse_type
from engine.language.printing import Printer, type_text
from engine.model.documents import Clause, FactDeclaration, NamedCondition, Rule, RuleSet, Term, UnparsedSlot
from engine.model.errors import Part, RuleError
from engine.model.syntax import Span
from engine.model.tables import HEADING

Path: TypeAlias = tuple[str | int, ...]  # fields and indexes that lead from the ruleset to the text
Kind: TypeAlias = Literal["condition", "actions", "cell", "type", "name", "wording", "json", "prose"]

_CLAUSES: dict[str, Part] = {"condition": "if", "then": "then", "otherwise": "else"}
_PARAMETER = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True, slots=True)
class Passage:
    path: Path
    kind: Kind = field(compare=False)
    text: str = field(compare=False)
    variables: Variables = field(default=(), compare=False)

    @property
    def part(self) -> Part | None:
        return _CLAUSES.get(str(self.path[-1]))

    @property
    def cell(self) -> tuple[int, int] | None:
        match self.path[2:]:
            case ("table", "rows", int(row), int(column)):
                return row, column
            case ("table", "columns", int(column), _):
                return HEADING, column
        return None


@dataclass(frozen=True, slots=True)
class Occurrence:
    """Something found in a passage. Only a term has several spans."""

    passage: Passage
    spans: tuple[Span, ...]
    is_definition: bool = False


def passages(ruleset: RuleSet, wanted: Callable[[str], object]) -> Iterator[Passage]:
    """Those whose text is `wanted`, declarations first."""
    return (each for each in _passages(ruleset, wanted) if each.text and wanted(each.text))


def _passages(ruleset: RuleSet, wanted: Callable[[str], object]) -> Iterator[Passage]:
    printer = Printer(ruleset)
    for at, enum in enumerate(ruleset.enums):
        yield Passage(("enums", at, "name"), "name", enum.name)
        for number, (name, _) in enumerate(enum.values):
            yield Passage(("enums", at, "values", number, 0), "name", name)
    for at, fact in enumerate(ruleset.facts):
        yield from _of_fact(("facts", at), fact)
    yield Passage(("this",), "name", ruleset.this)
    for at, values in enumerate(ruleset.value_sets):
        yield Passage(("value_sets", at, "name"), "name", values.name)
        yield Passage(("value_sets", at, "type"), "type", type_text(values.type))
        yield Passage(("value_sets", at, "test"), "cell", values.test)
    for at, term in enumerate(ruleset.terms):
        yield from of_term(("terms", at), term, printer)
    for at, condition in enumerate(ruleset.conditions):
        yield from _of_rule(("conditions", at), condition, printer, wanted)
    for at, rule in enumerate(paced(ruleset.rules)):
        yield from _of_rule(("rules", at), rule, printer, wanted)
    for at, scenario in enumerate(ruleset.scenarios):
        yield Passage(("scenarios", at, "given"), "json", scenario.given)
        for number, text in enumerate(scenario.expectations):
            yield Passage(("scenarios", at, "expectations", number), "condition", text)


def _of_fact(path: Path, fact: FactDeclaration) -> Iterator[Passage]:
    yield Passage((*path, "name"), "name", fact.name)
    yield Passage((*path, "base"), "name", fact.base)
    for at, member in enumerate(fact.members):
        for step, name in enumerate(member.path):
            yield Passage((*path, "members", at, "path", step), "name", name)
        yield Passage((*path, "members", at, "type"), "type", type_text(member.type) if member.type else "")
        yield Passage((*path, "members", at, "default"), "json", member.default or "")


def of_term(path: Path, term: Term, printer: Printer) -> Iterator[Passage]:
    yield Passage((*path, "words"), "wording", term.name)
    for at, parameter in enumerate(term.parameters):
        yield Passage((*path, "parameters", at, "type"), "type", type_text(parameter.type))
    kind: Kind = "actions" if term.is_action else "condition"
    yield Passage((*path, "body"), kind, printer.text(term.body), term.parameters)
    yield Passage((*path, "description"), "prose", term.description)


def _of_rule(
    path: Path, item: Rule | NamedCondition, printer: Printer, wanted: Callable[[str], object]
) -> Iterator[Passage]:
    yield Passage((*path, "name"), "name", item.name)
    slots = tuple(each for each in getattr(item, "slots", ()) if not isinstance(each, UnparsedSlot))
    for at, slot in enumerate(slots):
        yield Passage((*path, "slots", at, "type"), "type", type_text(slot.type))
    for name, part in _CLAUSES.items():
        if (clause := item.clauses.get(part)) is not None:
            yield Passage((*path, name), "condition" if part == "if" else "actions", printer.text(clause), slots)
    if isinstance(item, Rule):
        yield Passage((*path, "description"), "prose", item.description)
        for at, column in enumerate(item.table.columns if item.table else ()):
            yield Passage((*path, "table", "columns", at, "text"), "cell", column.text, slots)
        for row, cells in enumerate(item.table.rows if item.table else ()):
            for at, text in enumerate(cells):
                if wanted(text):  # a large table has too many cells to make a passage of each
                    yield Passage((*path, "table", "rows", row, at), "cell", text, slots)


def wording_spans(text: str) -> tuple[Span, ...]:
    """Of the words in a term's name, around its parameters."""
    edges = [0, *(edge for each in _PARAMETER.finditer(text) for edge in each.span()), len(text)]
    return tuple(zip(edges[::2], edges[1::2], strict=True))


def edited(ruleset: RuleSet, edits: Mapping[Passage, list[tuple[Span, str]]]) -> RuleSet:
    """Each span of a passage gives way to its text. Raises RuleError if a name, a type or JSON would be spoilt."""
    texts = {}
    for passage, changes in edits.items():
        text = passage.text
        for (start, end), new in sorted(changes, reverse=True):
            text = text[:start] + new + text[end:]
        if text != passage.text:
            texts[passage.path] = passage, text
    result: RuleSet = _rebuilt(ruleset, texts) if texts else ruleset
    return result


def _rebuilt(old: Any, texts: Mapping[Path, tuple[Passage, str]]) -> Any:
    if () in texts:
        return _read(old, *texts[()])
    branches: dict[Any, dict[Path, tuple[Passage, str]]] = defaultdict(dict)
    for path, change in texts.items():
        branches[path[0]][path[1:]] = change
    if isinstance(old, tuple):
        return tuple(_rebuilt(each, branches[at]) if at in branches else each for at, each in enumerate(old))
    return replace(old, **{name: _rebuilt(getattr(old, name), branch) for name, branch in branches.items()})


def _read(old: Any, passage: Passage, text: str) -> Any:
    if isinstance(old, Clause):
        return parse_condition(text) if passage.kind == "condition" else parse_actions(text)
    if passage.kind == "type":
        return parse_type(text)
    if passage.kind == "name" and not text.strip():
        raise RuleError(f"The name “{passage.text}” cannot become empty.")
    if passage.kind == "json" and _is_json(passage.text) and not _is_json(text):
        raise RuleError("A member's default, or a scenario's facts, would no longer be JSON.")
    if passage.kind == "wording":
        if _PARAMETER.findall(text) != _PARAMETER.findall(passage.text):
            raise RuleError(f"The parameters of [{passage.text}] must stay as they are, and in their order.")
        return tuple(text[start:end] for start, end in wording_spans(text))
    return text.strip() if passage.kind == "cell" else text


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
