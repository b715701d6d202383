"""Vocabularies from XML, and back. A definition that has any other shape than ours is carried as XML."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from engine.formats.brl import elements
from engine.formats.brl.bindings import class_xml, join_table, read_clr, split_table
from engine.formats.brl.elements import BRL, TYPES, carried_xml, filled, named, numbered, parts, tag
from engine.formats.markup.editing import ElementOrigin
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import Markup, NewElement
from engine.model.documents import Definition, Vocabulary

_DEFINITION = "vocabularydefinition"
_USUAL = {"language": "en-US", "instance": "0", "connection": "true"}


def read_vocabulary(element: Element, line: Callable[[int], int]) -> Vocabulary:
    found, version, origin = element.attributes, elements.read_version(element), ElementOrigin[Vocabulary](element)
    first_line = line(element.start)
    details = filled({"uri": found.get("uri", ""), "version description": version.description}) + version.details
    vocabulary = origin.item = Vocabulary(
        found.get("name", ""),
        tuple(_read_definition(each, line(each.start)) for each in named(element, _DEFINITION)),
        id=found.get("id", ""),
        description=found.get("description", ""),
        version=version.number,
        details=details + numbered("element", elements.unknown_xml(element, ("version", _DEFINITION))),
        line=first_line,
        origin=origin,
    )
    return vocabulary


def _read_definition(element: Element, line: int) -> Definition:
    found, children = element.attributes, parts(element)
    wording = next((each.attributes for each in children if each.name == "formatstring"), {})
    name = found.get("name", "")
    bare = Definition(name, found.get("id", ""), found.get("description", ""), wording.get("string", name), line=line)
    fields, details = _meaning(children[0]) if children else ({}, {})
    details["language"] = wording.get("language", "")
    unusual = filled({name: value for name, value in details.items() if value != _USUAL.get(name)})
    definition = replace(bare, **fields, details=unusual)
    if not _is_same(element.children(), _content(definition)):
        definition = replace(bare, details=numbered("element", elements.unknown_xml(element, ())))
    return replace(definition, reads=None) if definition.reads == name else definition


def _meaning(element: Element) -> tuple[dict[str, Any], dict[str, str]]:
    """A definition's fields and details."""
    if element.name == "literaldefinition":
        return {"type": element.attributes.get("type", ""), "constant": _value(element)}, {}
    binding = next(iter(parts(element)), element)
    info = next(iter(parts(binding)), binding)
    own, found = binding.attributes, info.attributes
    member = own.get("member") or own.get("field") or own.get("column", "")
    literals = [literal for each in named(binding, "argument") for literal in parts(each)]
    parameters = tuple((each.attributes.get("type", ""), _value(each)) for each in literals)
    fields: dict[str, Any] = {"member": member, "type": own.get("type", ""), "parameters": parameters}
    details = {name: found.get(name, "") for name in ("instance", "schema", "server", "connection")}
    if info.name == "classinfo":
        fields["clr"] = read_clr(info)
    elif info.name == "databaseinfo":
        fields["table"], dataset = join_table(found.get("database", ""), found.get("table", ""))
        details |= dataset
    else:
        fields |= {"document": found.get("documenttype", ""), "selector": found.get("selector", "")}
        alias = found.get("selectoralias", "")
        details |= {"alias": "" if alias == fields["selector"] else alias, "fieldalias": own.get("fieldalias", "")}
    return fields, details


def _value(holder: Element) -> str | None:
    value = next(iter(parts(holder)), None)
    if value is None:
        return None
    decoded = elements.deserialised(value.text) if value.name == "object" else None
    return decoded if isinstance(decoded, str) else value.text


def _is_same(found: Sequence[Element], written: Sequence[Markup]) -> bool:
    return len(found) == len(written) and all(
        isinstance(new, NewElement)
        and (element.namespace, element.name, element.attributes) == (BRL, new.name, new.attributes)
        and (bool(new.children) or element.text == (new.text or ""))
        and _is_same(element.children(), new.children)
        for element, new in zip(found, written, strict=True)
    )


def vocabulary_xml(vocabulary: Vocabulary) -> NewElement:
    """A vocabulary's element. Ids that are left out are made from the names, so that every export gives the same."""
    details = dict(vocabulary.details)
    version = elements.version_xml(vocabulary.version, details.get("version description", ""), vocabulary.details)
    definitions = [_definition_xml(each, id_of(vocabulary, each)) for each in vocabulary.definitions]
    children = (*version, *definitions, *carried_xml(vocabulary.details, "element"))
    uri, description = details.get("uri", ""), vocabulary.description
    return tag("vocabulary", *children, id=id_of(vocabulary), name=vocabulary.name, uri=uri, description=description)


def _definition_xml(definition: Definition, id_: str) -> NewElement:
    content = carried_xml(definition.details, "element") or _content(definition)
    return tag(_DEFINITION, *content, id=id_, name=definition.name, description=definition.description)


def id_of(vocabulary: Vocabulary, definition: Definition | None = None) -> str:
    if definition:
        return definition.id or _made_id(id_of(vocabulary), definition.name)
    return vocabulary.id or _made_id(vocabulary.name, vocabulary.version)


def _made_id(*names: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii((BRL, *names))))


def has_meaning(definition: Definition) -> bool:
    is_constant = definition.constant is not None and definition.type in (*TYPES, "object")
    is_bound = definition.clr or definition.selector or (definition.table and definition.member)
    return bool(is_constant or is_bound or carried_xml(definition.details, "element"))


def _content(definition: Definition) -> list[NewElement]:
    details = _USUAL | dict(definition.details)
    arguments = [
        tag("argument", tag("valuedefinitionliteral", *_value_xml(type_, default), type=type_), position=str(at))
        for at, (type_, default) in enumerate(definition.parameters)
    ]
    slots = {"delimiter": "{[0-9]+}"} if arguments else {}
    reads = definition.name if definition.reads is None else definition.reads
    wording = tag("formatstring", *arguments, language=details["language"], string=reads, **slots)
    if definition.constant is not None:
        value = _value_xml(definition.type, definition.constant)
        return [tag("literaldefinition", *value, type=definition.type), wording]
    return [tag("bindingdefinition", _binding_xml(definition, details, arguments)), wording]


def _value_xml(type_: str, text: str | None) -> list[NewElement]:
    if text is None:
        return []
    if type_ in TYPES:
        return [tag(type_, text=text)]
    return [tag("object", text=elements.serialised(text), encoding="base64")]


def _binding_xml(definition: Definition, details: dict[str, str], arguments: list[NewElement]) -> NewElement:
    member, type_, instance = definition.member, definition.type, details["instance"]
    if definition.table:
        database, table = split_table(definition.table, details)
        place = {"server": details.get("server", ""), "database": database, "table": table}
        info = tag("databaseinfo", **place, connection=details["connection"], instance=instance)
        return tag("databasecolumnbindingdefinition", info, *arguments, column=member, type=type_)
    if definition.selector:
        selectors = {"selector": definition.selector, "selectoralias": details.get("alias", definition.selector)}
        document = {"schema": details.get("schema", ""), "documenttype": definition.document}
        info = tag("documentinfo", **document, **selectors, instance=instance)
        if not member:
            return tag("documentbindingdefinition", info)
        alias = details.get("fieldalias", "")
        return tag("documentelementbindingdefinition", info, *arguments, field=member, fieldalias=alias, type=type_)
    info = class_xml("classinfo", definition.clr, {}, {"instance": instance})
    if not member:
        return tag("classbindingdefinition", info)
    return tag("classmemberbindingdefinition", info, *arguments, member=member, type=type_)
