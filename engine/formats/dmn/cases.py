"""Reads the test cases of the DMN TCK that lie beside a model, as scenarios."""

from __future__ import annotations

import glob
from collections.abc import Container, Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path

from engine.facts.input_files import file_bytes
from engine.facts.json_codec import json_text
from engine.formats.dmn.elements import attribute, part, parts
from engine.formats.dmn.values import (
    BOOLEAN,
    NULL,
    NUMBER,
    STRING,
    BeyondError,
    FeelList,
    FeelType,
    FeelValue,
    Structure,
    constant,
    json_of,
    temporal,
)
from engine.formats.markup.tree import Element, ElementError, parse_xml
from engine.language.syntax.printer import name_text
from engine.model.documents import Scenario
from engine.model.errors import FileError
from engine.model.source import decode

_PLACES = 8  # to which the TCK compares numbers


def scenarios_beside(model: str, facts: Structure, decisions: Container[str]) -> tuple[tuple[Scenario, ...], list[str]]:
    """The cases in `NAME-test*.xml`, and a notice for each that is left out."""
    path, scenarios, notices = Path(model), list[Scenario](), []
    for file in sorted(path.parent.glob(f"{glob.escape(path.stem)}-test*.xml")) if path.stem else ():
        try:
            root = parse_xml(decode(file_bytes(file), str(file)).text)
            cases = parts(root, "testCase")
        except (FileError, ElementError) as error:
            notices.append(f"{file.name} gives no scenarios: {error}")
            continue
        for number, case in enumerate(cases, 1):
            name = f"{file.stem.removeprefix(path.stem + '-')}, case {attribute(case, 'id') or number}"
            try:
                scenarios.append(_scenario(name, case, facts, decisions))
            except BeyondError as error:
                notices.append(f"{file.name}: {name} is left out. {error}.")
    return tuple(scenarios), notices


def _scenario(name: str, case: Element, facts: Structure, decisions: Container[str]) -> Scenario:
    if attribute(case, "type") not in ("", "decision"):
        raise BeyondError("It tests something other than decisions")
    expectations: list[str] = []
    for node in parts(case, "resultNode"):
        if (key := attribute(node, "name")) not in decisions:
            raise BeyondError(f"It tests “{key}”, which was not opened")
        expectations += _expectations(name_text(key), part(node, "expected"), facts.members[key])
    given = {}
    for node in parts(case, "inputNode"):
        if (key := attribute(node, "name")) in decisions:
            raise BeyondError(f"It gives the result of the decision “{key}”")
        if key in facts.members:
            given[key] = _given(node, facts.members[key])
    return Scenario(name, json_text(given), tuple(expectations))


def _is_null(holder: Element | None) -> bool:
    content = [each for name in ("value", "list", "component") for each in parts(holder, name)]
    return not content or (content[0].name != "component" and attribute(content[0], "nil") == "true")


def _constant(holder: Element | None, type_: FeelType) -> FeelValue:
    if _is_null(holder):
        return NULL
    value = part(holder, "value")
    stated = attribute(value, "type").rpartition(":")[2]
    if value and isinstance(type_, str) and (not stated or (stated == STRING) == (type_ == STRING)):
        text = value.text.strip()
        if type_ == STRING:
            return constant(value.text)
        if type_ == BOOLEAN and text in ("true", "false", "1", "0"):
            return constant(text in ("true", "1"))
        if type_ != NUMBER:
            return temporal(text, type_)
        try:
            if (number := Decimal(text)).is_finite():
                return constant(round(number, 15) if len(text) > 28 else number)
        except InvalidOperation:
            pass
    raise BeyondError(f"It has a value that is not of the type {type_}")


def _components(holder: Element | None, type_: Structure) -> dict[str, Element]:
    found = {attribute(each, "name"): each for each in parts(holder, "component")}
    if not found or (found.keys() - type_.members.keys() and not type_.is_open):
        raise BeyondError(f"It has a value that is not of the type {type_.name}")
    return {key: each for key, each in found.items() if key in type_.members}


def _given(holder: Element, type_: FeelType) -> object:
    if isinstance(type_, Structure) and not _is_null(holder):
        return {key: _given(each, type_.members[key]) for key, each in _components(holder, type_).items()}
    if isinstance(type_, FeelList) and part(holder, "list"):
        return [_given(each, type_.item) for each in parts(holder, "list", "item")]
    return json_of(_constant(holder, type_))


def _expectations(path: str, holder: Element | None, type_: FeelType) -> Iterator[str]:
    if _is_null(holder):
        yield f"{path} == null"
    elif isinstance(type_, Structure):
        for key, each in _components(holder, type_).items():
            yield from _expectations(f"{path}.{name_text(key)}", each, type_.members[key])
    elif isinstance(type_, FeelList) and part(holder, "list"):
        items = parts(holder, "list", "item")
        yield f"{path}.Count == {len(items)}"
        for at, each in enumerate(items):
            yield from _expectations(f"{path}[{at}]", each, type_.item)
    else:
        value = _constant(holder, type_)
        if isinstance(value.constant, Decimal) and len(value.bare().partition(".")[2]) >= _PLACES:
            margin = Decimal(1).scaleb(-_PLACES)
            yield f"{path} between {value.constant - margin:f} and {value.constant + margin:f}"
        else:
            yield f"{path} == {value.bare()}"
