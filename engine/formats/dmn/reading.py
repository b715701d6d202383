"""Reads a DMN model as a ruleset. Each input is a member of the facts, and each decision sets a member of its name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from engine.background import paced
from engine.facts.json_codec import json_text
from engine.formats.dmn.cases import scenarios_beside
from engine.formats.dmn.elements import attribute, part, parts, text_of
from engine.formats.dmn.feel import FeelFunction, FeelScope, read_expression, read_tests
from engine.formats.dmn.tables import feel_of, read_table
from engine.formats.dmn.values import (
    BOOLEAN,
    DATE,
    DATE_DETAIL,
    DURATION,
    MOMENT,
    MONTHS,
    NULL,
    NUMBER,
    STRING,
    TIME,
    UNKNOWN,
    BeyondError,
    FeelList,
    FeelType,
    FeelValue,
    Structure,
    declared,
    member_of,
    new_structure,
    typed,
)
from engine.formats.markup.tree import Element, LineCounter
from engine.language.syntax.literals import quoted_text
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import name_text
from engine.model.documents import (
    ALWAYS,
    ROOT,
    Clause,
    Document,
    FactDeclaration,
    MemberDeclaration,
    Rule,
    RuleSet,
    UnreadItem,
)
from engine.model.errors import FileError, Place
from engine.model.source import Source
from engine.model.tables import Column, DecisionTable

EXPORTER = "Rule Composer"
SHOWN = "composer:shown"  # our own attribute, which holds a display format
_TYPES = {each: each for each in (NUMBER, STRING, BOOLEAN, DATE, MOMENT, TIME, DURATION, MONTHS, UNKNOWN)}
_TYPES |= {"dateTime": MOMENT, "dayTimeDuration": DURATION, "yearMonthDuration": MONTHS, "": UNKNOWN}
_TYPES |= dict.fromkeys(("integer", "long", "double", "decimal", "int"), NUMBER)
_BOXES = ("literalExpression", "decisionTable", "context", "invocation", "relation", "list", "functionDefinition")
_BOXES_SINCE_1_4 = ("conditional", "filter", "for", "every", "some")


def read_dmn_file(source: Source, root: Element) -> Document:
    if not re.search(r"omg\.org/spec/DMN/", root.namespace):
        raise FileError("This XML holds definitions, but not those of a DMN model.", Place(line=1))
    if not parts(root, "decision"):
        raise FileError("This DMN model holds no decision.", Place(line=1))
    return _ModelReader(source, root).document()


def _box(holder: Element | None) -> Element:
    """The expression that an element holds."""
    for each in holder.children() if holder else ():
        if each.name in (*_BOXES, *_BOXES_SINCE_1_4):
            return each
    raise BeyondError("It has no decision logic")


class _ModelReader:
    """One reading of a model. A decision is read after those that it requires."""

    def __init__(self, source: Source, root: Element) -> None:
        self._source, self._root, self._lines = source, root, LineCounter(source.text)
        self._by_id = {attribute(each, "id"): each for each in root.children()}
        self._definitions = {attribute(each, "name"): each for each in parts(root, "itemDefinition")}
        # Camunda's models name their inputs only where they use them.
        self._is_camunda = "camunda.org/schema" in source.text
        self._dates_have_times = self._is_camunda and not re.search(
            r'date\((?:"|&quot;)', source.text
        )  # as in Camunda 7
        self._facts = Structure(ROOT, is_open=self._is_camunda or not parts(root, "inputData"))
        self._structures: dict[str, Structure] = {}
        self._shown = {  # by the names of a fact type and its member
            (ROOT, attribute(each, "name")): variable.attributes.get(SHOWN, "")
            for each in root.children()
            if (variable := part(each, "variable"))
        }
        self._defaults: dict[str, object] = {}  # of the decisions that were read
        self._outcomes: dict[int, str] = {}  # by where a decision starts: why it is refused, if it is
        self._entered: list[str] = []
        self._rules: list[Rule] = []
        self._limited: set[tuple[str, str]] = set()
        self._unread: list[UnreadItem] = []

    def document(self) -> Document:
        for each in paced(parts(self._root, "decision")):
            self._decide(each)
        for each in parts(self._root, "inputData"):  # facts may give those that no decision uses
            if part(each, "variable") and attribute(each, "name") not in self._facts.members:
                try:
                    self._input(each)
                except BeyondError:
                    continue
        count = len(self._rules)
        rules = tuple(replace(each, priority=10 * (count - at)) for at, each in enumerate(self._rules))
        facts = tuple(self._declarations())
        scenarios, notices = scenarios_beside(self._source.name, self._facts, self._defaults.keys())
        ruleset = RuleSet(
            attribute(self._root, "name") or PurePath(self._source.name).stem,
            rules,
            facts=facts,
            scenarios=scenarios,
            unread=tuple(self._unread),
            mode="sequential",
            description=text_of(self._root, "description"),
        )
        return Document(
            (ruleset,), file=self._source.name, notices=(*(each.message for each in self._unread), *notices)
        )

    def _declarations(self) -> Iterator[FactDeclaration]:
        found = [self._facts]
        for structure in found:
            members = []
            for name, type_ in structure.members.items():
                inner = type_ = structure.members[name] = STRING if type_ == UNKNOWN else type_
                while isinstance(inner, FeelList):
                    inner = inner.item
                if isinstance(inner, Structure) and inner not in found:
                    found.append(inner)
                default = self._defaults.get(name) if structure is self._facts else None
                is_optional = default != []
                details = (DATE_DETAIL,) if inner == DATE else ()
                written, shown = declared(type_, is_optional=is_optional), self._shown.get((structure.name, name), "")
                members.append(MemberDeclaration((name,), written, json_text(default), details=details, shown=shown))
            yield FactDeclaration(structure.name, tuple(members))
            if structure is found[-1]:
                used = " ".join(str(each.table.rows if each.table else each.then.text) for each in self._rules)
                found += (
                    each
                    for each in self._structures.values()
                    if each not in found and f"new {name_text(each.name)}(" in used
                )

    def _type(self, name: str, depth: int = 0) -> FeelType:
        local = name.rpartition(":")[2].rpartition("}")[2]  # DMN 1.1 gives it a prefix
        if local in self._definitions and not name.startswith("feel:"):
            return self._defined(self._definitions[local], local, depth + 1)
        if local not in _TYPES:
            raise BeyondError(f"It uses the type {name}, which the model does not define")
        return MOMENT if local == DATE and self._dates_have_times else _TYPES[local]

    def _defined(self, definition: Element, name: str, depth: int) -> FeelType:
        if depth > 30:
            raise BeyondError(f"The type {name} is defined by itself")
        type_: FeelType | None = self._structures.get(name)
        if type_ is None and (components := parts(definition, "itemComponent")):
            type_ = structure = self._structures[name] = Structure(self._free(name))
            try:
                for each in components:
                    key = attribute(each, "name")
                    structure.members[key] = self._defined(each, f"{name} {key}", depth + 1)
                    structure.allowed[key] = self._allowed(each)
                    self._shown[structure.name, key] = each.attributes.get(SHOWN, "")
                    if structure.members[key] != UNKNOWN:
                        declared(structure.members[key])
            except BeyondError:
                del self._structures[name]
                raise
        elif type_ is None:
            type_ = self._type(text_of(definition, "typeRef") or attribute(definition, "typeRef"), depth)
        return FeelList(type_) if attribute(definition, "isCollection") == "true" else type_

    def _allowed(self, definition: Element | None) -> str:
        """The unary tests that limit a type, or the type that it is based on."""
        if definition is None:
            return ""
        own = text_of(definition, "allowedValues", "text") or text_of(definition, "typeConstraint", "text")
        base = self._definitions.get(text_of(definition, "typeRef").rpartition(":")[2])
        return own or ("" if base is definition else self._allowed(base))

    def _free(self, name: str) -> str:
        """A name for a fact type that no member or other type has."""
        taken = {attribute(each, "name") for each in self._by_id.values() if each.name != "itemDefinition"}
        taken |= {each.name for each in self._structures.values()}
        stem = re.sub(r"\W|^\d", "", re.sub(r" (\w)", lambda found: found[1].upper(), name)) or "Result"
        return next(
            each for at in range(len(taken) + 2) if (each := stem + "Type" * bool(at) + str(at) * (at > 1)) not in taken
        )

    def _structure_for(self, name: str, stated: FeelType, values: dict[str, FeelValue]) -> Structure:
        """The type that has these components: the stated one, another that is known, or a new one."""
        for each in (stated.item if isinstance(stated, FeelList) else stated, *self._structures.values()):
            if isinstance(each, Structure) and each.members.keys() == values.keys():
                each.members |= {
                    key: one.type for key, one in values.items() if each.members[key] == UNKNOWN and one is not NULL
                }
                if all(one is NULL or one.type == each.members[key] for key, one in values.items()):
                    return each
        made = Structure(
            self._free(f"{name} result"), {key: STRING if one is NULL else one.type for key, one in values.items()}
        )
        for type_ in made.members.values():
            declared(type_)
        self._structures[f"<{made.name}>"] = made
        return made

    def _input(self, element: Element) -> FeelValue:
        name = attribute(element, "name")
        if name not in self._facts.members:
            type_ = self._type(attribute(part(element, "variable"), "typeRef"))
            if type_ != UNKNOWN:
                declared(type_)
            self._rules += self._limits_of(name, type_, element)
            self._facts.members[name] = type_
        return member_of(None, self._facts, name)

    def _limits_of(self, name: str, type_: FeelType, element: Element) -> list[Rule]:
        definition = self._definitions.get(attribute(part(element, "variable"), "typeRef").rpartition(":")[2])
        value = member_of(None, Structure(ROOT, {name: type_}), name)
        return list(self._limits(value if type_ != UNKNOWN else NULL, self._allowed(definition), ()))

    def _limits(self, value: FeelValue, tests: str, outer: tuple[Structure, ...] = ()) -> Iterator[Rule]:
        """Required tables that stop a run on a value that the model does not allow."""
        if isinstance(value.type, Structure) and value.type not in outer:
            for key, inner in value.type.allowed.items():
                yield from self._limits(member_of(value, value.type, key), inner, (*outer, value.type))
        elif tests not in ("", "-") and value is not NULL:
            if isinstance(value.type, FeelList) or not (
                cell := read_tests(tests, value, self._scope("", UNKNOWN)).cell
            ):
                raise BeyondError("It has allowed values that are not plain values or ranges")
            if (value.text, cell) not in self._limited:
                number = sum(text == value.text for text, _ in self._limited)
                self._limited.add((value.text, cell))
                rows = ((cell,), ("null",)) if cell.startswith("not(") else ((f"{cell}, null",),)
                table = DecisionTable((Column("if", value.whole.text),), rows, required=True)
                name = f"Allowed values of {value.text.replace('`', '')}" + f" ({number + 1})" * bool(number)
                yield Rule(name, Clause(), table=table)

    def _scope(self, name: str, stated: FeelType) -> FeelScope:
        return FeelScope(self._facts, partial(self._structure_for, name, stated))

    def _required(self, element: Element, scope: FeelScope) -> FeelScope:
        """The scope with all that a decision or a function requires."""
        values, functions = {}, {}
        requirements = (*parts(element, "informationRequirement"), *parts(element, "knowledgeRequirement"))
        for link in (each for outer in requirements for each in outer.children() if "href" in each.attributes):
            model, _, key = attribute(link, "href").rpartition("#")
            if model not in ("", attribute(self._root, "namespace")) or key not in self._by_id:
                raise BeyondError(
                    f"It requires {attribute(link, 'href')}, which is not in this file. Imports are not read"
                )
            other = self._by_id[key]
            name = attribute(other, "name")
            if other.name == "inputData":
                if part(other, "variable") or not self._is_camunda:
                    values[name] = self._input(other)
            elif other.name == "decision":
                if self._decide(other):
                    raise BeyondError(f"It requires the decision “{name}”, which cannot be opened")
                values |= self._results(other)
            elif logic := part(other, "encapsulatedLogic"):
                parameters = tuple(attribute(each, "name") for each in parts(logic, "formalParameter"))
                functions[name] = FeelFunction(parameters, partial(self._applied, other, logic, scope))
            else:
                raise BeyondError(f"It requires “{name}”, which is not a decision, an input or a function")
        return replace(scope, values=values, functions=functions)

    def _results(self, decision: Element) -> dict[str, FeelValue]:
        """A decision's result by each name that others may use. Camunda's use its id, or the names of its outputs."""
        value = member_of(None, self._facts, name := attribute(decision, "name") or attribute(decision, "id"))
        found = {attribute(part(decision, "variable"), "name"): value}
        if self._is_camunda:
            outputs = [attribute(each, "name") for each in parts(decision, "decisionTable", "output")]
            if outputs[1:] and isinstance(value.type, Structure):
                found |= {each: member_of(value, value.type, each) for each in outputs if each in value.type.members}
            else:
                found |= dict.fromkeys(outputs, value)
            found[attribute(decision, "id")] = value
        return found | {name: value}

    def _applied(self, model: Element, logic: Element, scope: FeelScope, arguments: list[FeelValue]) -> FeelValue:
        name = attribute(model, "name")
        if name in self._entered or attribute(logic, "kind") not in ("", "FEEL"):
            raise BeyondError(f"The function “{name}” calls itself, or is not written in FEEL")
        pairs = zip(parts(logic, "formalParameter"), arguments, strict=True)
        values = {attribute(each, "name"): self._as_stated(value, attribute(each, "typeRef")) for each, value in pairs}
        self._entered.append(name)
        try:
            return self._value(_box(logic), self._required(model, scope).having(values))
        finally:
            self._entered.pop()

    def _as_stated(self, value: FeelValue, type_name: str) -> FeelValue:
        return value if (type_ := self._type(type_name)) == UNKNOWN else typed(value, type_)

    def _value(self, box: Element, scope: FeelScope) -> FeelValue:
        return self._as_stated(self._boxed(box, scope), attribute(box, "typeRef"))

    def _boxed(self, box: Element, scope: FeelScope) -> FeelValue:
        if box.name == "literalExpression":
            return read_expression(feel_of(box), scope)
        if box.name == "context" and parts(box, "contextEntry"):
            entries: dict[str, FeelValue] = {}
            for entry in parts(box, "contextEntry"):
                value = self._value(_box(entry), scope.having(entries))
                if (variable := part(entry, "variable")) is None:
                    return value
                entries[attribute(variable, "name")] = self._as_stated(value, attribute(variable, "typeRef"))
            return new_structure(scope.structure_for(entries), entries)
        if box.name == "invocation" and (function := scope.functions.get(feel_of(_box(box)))):
            given = {
                attribute(part(each, "parameter"), "name"): self._value(_box(each), scope)
                for each in parts(box, "binding")
            }
            return function.apply([given.get(each, NULL) for each in function.parameters])
        kind = "table inside another expression" if box.name == "decisionTable" else f"boxed expression <{box.name}>"
        raise BeyondError(f"It has a {kind}")

    def _decide(self, decision: Element) -> str:
        """Reads a decision, once. Gives the reason if it is refused."""
        if decision.start not in self._outcomes:
            name, line = attribute(decision, "name") or attribute(decision, "id"), self._lines.line(decision.start)
            self._outcomes[decision.start] = "It requires itself"
            try:
                self._read_decision(decision, name, line)
                self._outcomes[decision.start] = ""
            except (BeyondError, RecursionError) as error:
                reason = str(error) if isinstance(error, BeyondError) else "It is nested too deeply"
                self._outcomes[decision.start] = reason
                text = f"decision {quoted_text(name)}\n    description {quoted_text(reason)}"
                self._unread.append(UnreadItem(text, f"The decision “{name}” cannot be opened. {reason}.", line=line))
        return self._outcomes[decision.start]

    def _read_decision(self, decision: Element, name: str, line: int) -> None:
        box, stated = _box(decision), self._type(attribute(part(decision, "variable"), "typeRef"))
        scope = self._required(decision, self._scope(name, stated))
        language = attribute(self._root, "expressionLanguage")
        if language and "feel" not in language.lower():
            raise BeyondError(f"It is written in {language}, not in FEEL")
        rule = Rule(name, Clause(), description=text_of(decision, "description"), line=line)
        after = []
        if box.name == "decisionTable":
            table, type_, default, allowed, fallback = read_table(box, name, scope, stated, self._type)
            for subject, tests in allowed:
                self._rules += self._limits(subject, tests)
            label = attribute(decision, "label") if attribute(self._root, "exporter") == EXPORTER else ""
            rule = replace(rule, name=label or name, table=table)
            if fallback:
                is_empty = parse_condition(f"{name_text(name)}.Count == 0")
                after.append(Rule(f"Default of {name}", is_empty, parse_actions(f"{name_text(name)}.Add({fallback})")))
        else:
            value = self._value(box, scope)
            value = value if stated == UNKNOWN else typed(value, stated)
            type_, default = value.type if value is not NULL else STRING if stated == UNKNOWN else stated, None
            then = parse_actions(f"{name_text(name)} = {value.whole.bare()}")
            rule = replace(rule, condition=ALWAYS, then=then, is_formula=True)
        if not name or name in self._facts.members:
            raise BeyondError("It has no name of its own: an input or another decision has the same")
        declared(type_)
        self._rules += (rule, *after, *(() if isinstance(type_, FeelList) else self._limits_of(name, type_, decision)))
        self._facts.members[name], self._defaults[name] = type_, default
