"""Reads whatever a new ruleset starts from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from engine.facts.cells import loosely
from engine.facts.declared import declared_enum, declared_fact, named_types
from engine.facts.dialect import UNSTATED, Dialect
from engine.facts.files import Parsed, Record, check_facts_file, is_table, read_records
from engine.facts.json_schema import read_schema
from engine.facts.proposals.looks import json_fact, table_fact
from engine.facts.proposals.naming import fact_label, member_names, type_name
from engine.facts.tables import Row
from engine.language.retyping import reachable_facts
from engine.model.diagnostics import Place
from engine.model.documents import FactDeclaration, Mode, RuleSet
from engine.model.errors import FileError, RuleError
from engine.model.types import NO_DEFAULT, EnumType, FactType, Schema, Type

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".xml", ".xsd", ".py")
MOST_ROWS = 10_000  # types are worked out from this many


@dataclass(frozen=True, slots=True)
class Proposal:
    """`ruleset` has only declarations, and `this` names its main fact in every mode."""

    ruleset: RuleSet
    sample: Path | None = None  # the file that has test facts
    examples: Sequence[Any] = ()  # some of its facts, as JSON or by heading, before any conversion
    dialect: Dialect = UNSTATED
    notices: Sequence[str] = ()  # what was left out of the sample


def propose(path: Path, dialect: Dialect = UNSTATED) -> Proposal:
    """A `.py` file is imported, which runs it. Raises FileError."""
    ending, name = path.suffix.lower(), fact_label(path.stem)
    title = path.name.partition(".")[0].replace("_", " ").replace("-", " ").strip() or "New ruleset"
    title = title[0].upper() + title[1:]
    if ending not in ENDINGS:
        cause = "Types come from a .csv, .xlsx, .json, .jsonl or .xml sample, a JSON Schema, an .xsd or a .py file."
        raise FileError(cause, Place(str(path)))
    if ending == ".py":
        return Proposal(declarations_of(_classes(path), title))
    if ending in (".xml", ".xsd"):
        from engine.facts.xml.documents import read_xml  # lxml is slow to import
        from engine.facts.xml.schemas import XSD_ROOT, read_xml_schema

        is_sample = read_xml(path).root.tag != XSD_ROOT
        return Proposal(declarations_of(read_xml_schema(path), title, "inference"), path if is_sample else None)
    check_facts_file(str(path))
    unknown = FactType(name, is_open=True)
    notices: list[str] = []
    records = list(islice(read_records(str(path), unknown, dialect, notices.append), MOST_ROWS))
    if len(records) == 1 and isinstance(content := records[0].content, Parsed) and _is_schema(content.value):
        return Proposal(declarations_of(_with_optional_members(read_schema(path)), title))
    root, examples = _from_table(records, name) if is_table(str(path)) else _from_json(records, unknown)
    if not root.members:
        raise FileError("The sample has no named values to propose members from.", Place(str(path)))
    ruleset = declarations_of(Schema(root), title)
    facts = tuple(_with_valid_names(each, is_table(str(path))) for each in ruleset.facts)
    return Proposal(replace(ruleset, facts=facts), path, examples[:50], dialect, notices)


def _with_optional_members(schema: Schema) -> Schema:
    """What an object does not require may be missing. One that requires nothing has, as a rule, just not said."""
    for fact in reachable_facts([*filter(None, [schema.root]), *schema.types]):
        free = [each for each in fact.members.values() if each.is_omissible]
        if any(
            not (each.is_omissible or each.is_optional) and each.default is NO_DEFAULT for each in fact.members.values()
        ):
            fact.members.update({each.name: replace(each, is_optional=True) for each in free})
    return schema


def _with_valid_names(fact: FactDeclaration, has_columns: bool) -> FactDeclaration:
    """`from` keeps the sample's name, unless that is a heading which is found without it."""
    names = member_names(each.path[0] for each in fact.members)
    alike = Counter(map(loosely, names.values()))
    members = []
    for member in fact.members:
        name = names[given := member.path[0]]
        is_found = name == given or (has_columns and loosely(name) == loosely(given) and alike[loosely(name)] == 1)
        members.append(replace(member, path=(name,), source="" if is_found else given))
    return replace(fact, members=tuple(members))


def declarations_of(schema: Schema, title: str = "", mode: Mode = "chaining") -> RuleSet:
    found = named_types([*filter(None, [schema.root]), *schema.types])
    names: dict[Type, str] = {}
    taken: set[str] = set()
    for each in found:
        names[each] = type_name(each.name, taken)
        taken.add(names[each])
    return RuleSet(
        title,
        facts=tuple(declared_fact(each, names) for each in found if isinstance(each, FactType)),
        enums=tuple(declared_enum(each, names) for each in found if isinstance(each, EnumType)),
        mode=mode,
        this=names[schema.root] if schema.root else "",
    )


def _is_schema(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    properties = value.get("properties")
    has_members = isinstance(properties, dict) and all(isinstance(each, dict | bool) for each in properties.values())
    has_keyword = "json-schema.org" in str(value.get("$schema")) or value.keys() & {"$defs", "$ref", "allOf"}
    return bool(has_keyword) or (has_members and value.get("type", "object") == "object")


def _from_table(records: list[Record], name: str) -> tuple[FactType, list[Any]]:
    rows = [each.content for each in records if isinstance(each.content, Row)]
    if not rows:
        _facts_of(records[0], FactType(name))  # says why
    headings = rows[0].layout.headings
    # A row that has slipped would put text among numbers. It is refused when the test facts are read.
    sound = [each.cells for each in rows if each.layout.is_grid or not any(each.cells[len(headings) :])]
    return table_fact(headings, sound, name), [dict(zip(headings, each, strict=False)) for each in sound[:50]]


def _from_json(records: list[Record], unknown: FactType) -> tuple[FactType, list[Any]]:
    objects = [_facts_of(each, unknown) for each in records]
    return json_fact(objects, unknown.name), objects


def _facts_of(record: Record, root: FactType) -> Any:
    try:
        return record.facts(root)
    except RuleError as error:
        raise FileError(error.message, error.place if error.place.line else record.place) from None


def _classes(path: Path) -> Schema:
    """The main class is the one that leads to the most others."""
    from engine.facts.classes import schema_of
    from engine.facts.host_modules import registered_by

    schema = schema_of(None, registered_by(path))
    facts = [each for each in schema.types if isinstance(each, FactType) and each.members]
    if not facts:
        raise FileError("This module has no class with annotated members, such as a dataclass.", Place(str(path)))
    return replace(schema, root=max(facts, key=lambda each: len(list(reachable_facts([each])))))
