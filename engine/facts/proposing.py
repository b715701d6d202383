"""Proposes the types and test facts of a new ruleset from a sample, a schema or classes, for the user to correct."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from engine.facts.declarations import declarations_of, fact_label, member_names, named_types
from engine.facts.files import FactRecord, ParsedJson, check_facts_file, is_table, read_records
from engine.facts.input_files import CSV_ENDINGS, WORKBOOK_ENDINGS
from engine.facts.json_codec import json_text, json_value
from engine.facts.json_schema import read_schema
from engine.facts.sample_types import json_fact, table_fact
from engine.facts.tabular.cells import cell_text, loosely
from engine.facts.tabular.columns import key_column
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, keeping_dialect
from engine.facts.tabular.tables import FactRow
from engine.facts.validation import validated
from engine.facts.xml.documents import XmlDocument, read_xml
from engine.language.checking.rulesets import check
from engine.language.type_traversal import leaf_types, reachable_facts
from engine.library.dates import in_zone
from engine.model.documents import FactDeclaration, MemberDeclaration, Mode, RuleSet, Scenario
from engine.model.errors import FileError, Place, RuleError
from engine.model.syntax import TypeName
from engine.model.types import NO_DEFAULT, NUMBERS, FactType, ListType, MapType, NodeFact, Schema, Type
from engine.model.words import free_name

_ENDINGS = (*CSV_ENDINGS, *WORKBOOK_ENDINGS, ".json", ".jsonl", ".ndjson", ".xml", ".xsd", ".py")
_MOST_ROWS = 10_000  # types are worked out from this many
MOST_TEST_FACTS = 20

MemberKey = tuple[str, str]  # a fact's name and a member's, as proposed


@dataclass(frozen=True, slots=True)
class TypeProposal:
    """The types proposed from a file. `ruleset` has only declarations, and `this` names its main fact."""

    ruleset: RuleSet
    sample: Path | None = None  # the file that has test facts
    examples: Sequence[Any] = ()  # some of its facts, as JSON or by heading, before any conversion
    dialect: Dialect = UNSTATED
    notices: Sequence[str] = ()  # what was left out of the sample


def propose(path: Path, dialect: Dialect = UNSTATED) -> TypeProposal:
    """Proposes types from a file. A `.py` file is imported, which runs it. Raises FileError."""
    ending, name = path.suffix.lower(), fact_label(path.stem)
    title = path.name.partition(".")[0].replace("_", " ").replace("-", " ").strip() or "New ruleset"
    title = title[0].upper() + title[1:]
    if ending not in _ENDINGS:
        cause = "Types come from a .csv, .xlsx, .json, .jsonl or .xml sample, a JSON Schema, an .xsd or a .py file."
        raise FileError(cause, Place(str(path)))
    if ending == ".py":
        return TypeProposal(declarations_of(_classes(path), title))
    if ending in (".xml", ".xsd"):
        from engine.facts.xml.schemas import XSD_ROOT, read_xml_schema  # lxml is slow to import

        is_sample = read_xml(path).root.tag != XSD_ROOT
        passed_over: list[str] = []
        ruleset = declarations_of(read_xml_schema(path, passed_over.append), title, "inference")
        return TypeProposal(ruleset, path if is_sample else None, notices=passed_over)
    check_facts_file(str(path))
    unknown = FactType(name, is_open=True)
    notices: list[str] = []
    records = list(islice(read_records(str(path), unknown, dialect, notices.append), _MOST_ROWS))
    if len(records) == 1 and isinstance(content := records[0].content, ParsedJson) and _is_schema(content.value):
        return TypeProposal(declarations_of(_with_optional_members(read_schema(path)), title))
    if has_columns := is_table(str(path)):
        root, examples = _from_table(records, name, str(path))
    else:
        examples = [_facts_of(each, unknown) for each in records]
        root = json_fact(examples, name)
    if not root.members:
        raise FileError("The sample has no named values to propose members from.", Place(str(path)))
    ruleset = declarations_of(Schema(root), title)
    facts = tuple(_with_valid_names(each, has_columns) for each in ruleset.facts)
    return TypeProposal(replace(ruleset, facts=facts), path, examples[:50], dialect, notices)


def _with_optional_members(schema: Schema) -> Schema:
    """Makes optional the members that are not required, unless their object has no required member at all."""
    for fact in reachable_facts([*filter(None, [schema.root]), *schema.types]):
        omissible = [each for each in fact.members.values() if each.is_omissible]
        others = (each for each in fact.members.values() if not each.is_omissible)
        if any(not each.is_optional and each.default is NO_DEFAULT for each in others):
            fact.members.update({each.name: replace(each, is_optional=True) for each in omissible})
    return schema


def _with_valid_names(fact: FactDeclaration, has_columns: bool) -> FactDeclaration:
    """Gives members valid names. `from` keeps the sample's, unless a heading is found without it."""
    names = member_names(each.path[0] for each in fact.members)
    alike = Counter(map(loosely, names.values()))
    members = []
    for member in fact.members:
        name = names[given := member.path[0]]
        is_found = name == given or (has_columns and loosely(name) == loosely(given) and alike[loosely(name)] == 1)
        members.append(replace(member, path=(name,), source="" if is_found else given))
    return replace(fact, members=tuple(members))


def _is_schema(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    properties = value.get("properties")
    has_members = isinstance(properties, dict) and all(isinstance(each, dict | bool) for each in properties.values())
    has_keyword = "json-schema.org" in str(value.get("$schema")) or value.keys() & {"$defs", "$ref", "allOf"}
    return bool(has_keyword) or (has_members and value.get("type", "object") == "object")


def _from_table(records: list[FactRecord], name: str, file: str) -> tuple[FactType, list[Any]]:
    rows = [each.content for each in records if isinstance(each.content, FactRow)]
    if not rows:
        _facts_of(records[0], FactType(name))  # raises the error of the first row
    headings = rows[0].layout.headings
    # A row that has slipped would put text among numbers. It is refused when the test facts are read.
    sound = [each.cells for each in rows if each.layout.is_grid or not any(each.cells[len(headings) :])]
    formats: dict[str, str] = {}
    if rows[0].layout.sheet:
        from engine.facts.tabular.column_formats import column_formats  # openpyxl is slow to import

        formats = column_formats(file, rows)
    return table_fact(headings, sound, name, formats), [dict(zip(headings, each, strict=False)) for each in sound[:50]]


def _facts_of(record: FactRecord, root: FactType) -> Any:
    try:
        return record.facts(root)
    except RuleError as error:
        raise FileError(error.message, error.place if error.place.line else record.place) from None


def _classes(path: Path) -> Schema:
    """The types of a module's classes. The root is the one that leads to the most others."""
    from engine.facts.hosts import registered_by, schema_of

    schema = schema_of(None, registered_by(path))
    facts = [each for each in schema.types if isinstance(each, FactType) and each.members]
    if not facts:
        raise FileError("This module has no class with annotated members, such as a dataclass.", Place(str(path)))
    return replace(schema, root=max(facts, key=lambda each: len(list(reachable_facts([each])))))


@dataclass(slots=True)
class Corrections:
    """The changes that a user makes to a proposal, each under the name that was proposed."""

    title: str
    mode: Mode
    timezone: str = field(default="", kw_only=True)
    type_names: dict[str, str] = field(default_factory=dict)
    member_names: dict[MemberKey, str] = field(default_factory=dict)
    member_types: dict[MemberKey, TypeName] = field(default_factory=dict)


def with_type_names(ruleset: RuleSet, names: Mapping[str, str]) -> RuleSet:
    """Renames the types of a ruleset that has only declarations."""

    def renamed(fact: FactDeclaration) -> FactDeclaration:
        members = tuple(replace(each, type=each.type and renamed_type(each.type, names)) for each in fact.members)
        return replace(
            fact, name=names.get(fact.name, fact.name), base=names.get(fact.base, fact.base), members=members
        )

    enums = tuple(replace(each, name=names.get(each.name, each.name)) for each in ruleset.enums)
    facts = tuple(map(renamed, ruleset.facts))
    return replace(ruleset, facts=facts, enums=enums, this=names.get(ruleset.this, ruleset.this))


def renamed_type(type_: TypeName, names: Mapping[str, str]) -> TypeName:
    return TypeName(names.get(type_.name, type_.name), tuple(renamed_type(each, names) for each in type_.arguments))


def corrected(proposal: TypeProposal, corrections: Corrections) -> tuple[RuleSet, list[str]]:
    """The ruleset with its test facts, and why some of those had to be left out. Raises RuleError."""
    retyped = _with_members(proposal, replace(corrections, member_names={}))
    root = check(replace(retyped, mode="chaining")).root
    is_inference, is_xml = corrections.mode == "inference", bool(root.document)
    given, causes = [], []
    if proposal.sample:
        for label, place, record in _labelled(proposal, root):
            try:
                given.append((label, in_zone(corrections.timezone, _facts)(record, root, corrections)))
            except AmbiguityError:
                raise
            except RuleError as error:
                causes.append(f"{place}: {error.message}")

    ruleset = _with_members(proposal, corrections)
    if not is_inference and is_xml:  # only working memory can hold a whole document
        reachable = {each.name for each in named_types([root])}
        ruleset = replace(ruleset, facts=tuple(each for each in ruleset.facts if each.name in reachable))
    if is_inference and is_xml:
        given = [(label, {root.document: text}) for label, text in given]
    elif is_inference and (held := _held_facts(root, corrections)):
        ruleset = replace(ruleset, facts=tuple(each for each in ruleset.facts if each.name != root.name))
        given = [(label, {held[name]: each for name, each in facts.items() if each}) for label, facts in given]
    elif is_inference and given:
        given = [("Sample", {corrections.type_names.get(root.name, root.name): [facts for _, facts in given]})]
    ruleset = with_type_names(ruleset, corrections.type_names)
    scenarios = tuple(Scenario(label, json_text(facts, indent=2)) for label, facts in given)
    this = "" if is_inference else ruleset.this
    ruleset = keeping_dialect(replace(ruleset, timezone=corrections.timezone), str(proposal.sample), proposal.dialect)
    return replace(ruleset, name=corrections.title, mode=corrections.mode, this=this, scenarios=scenarios), causes


def _with_members(proposal: TypeProposal, corrections: Corrections) -> RuleSet:
    has_names = proposal.sample is not None and proposal.sample.suffix.lower() != ".xml"

    def member(fact: FactDeclaration, old: MemberDeclaration) -> MemberDeclaration:
        key = fact.name, old.path[0]
        new = replace(old, path=(corrections.member_names.get(key, key[1]),))
        if (type_ := corrections.member_types.get(key, old.type)) != old.type:
            new = replace(new, type=type_, default=None, shown=old.shown if _are_numbers(old.type, type_) else "")
        return replace(new, source=old.source or key[1]) if has_names and new.path != old.path else new

    facts = proposal.ruleset.facts
    facts = tuple(replace(each, members=tuple(member(each, line) for line in each.members)) for each in facts)
    return replace(proposal.ruleset, facts=facts)


def _are_numbers(*written: TypeName | None) -> bool:
    kinds = (each.arguments[0] if each and each.arguments else each for each in written)
    return {each and each.name for each in kinds} <= set(map(str, NUMBERS))


def _labelled(proposal: TypeProposal, root: FactType) -> Iterator[tuple[str, str, FactRecord]]:
    """The first records, each after its name and its place in words."""
    records = list(islice(read_records(str(proposal.sample), root, proposal.dialect), MOST_TEST_FACTS))
    keys, taken = _keys(records), set[str]()
    for number, each in enumerate(records, 1):
        place = f"Row {each.line}" if each.line else f"Sample {number}" if len(records) > 1 else "Sample"
        taken.add(name := free_name([keys.get(each.line) or place, place], taken, f"{place} #"))
        yield name, place, each


def _keys(records: Sequence[FactRecord]) -> dict[int | None, str]:
    """By its number, what each row of a table has in the key column, if there is one."""
    rows = [each.content for each in records if isinstance(each.content, FactRow)]
    cells = zip_longest(*(each.cells for each in rows), fillvalue="")
    columns = dict(zip(rows[0].layout.headings if rows else (), cells, strict=False))
    keys = columns[key] if (key := key_column(columns)) else ()
    return {row.number: cell_text(each) for row, each in zip(rows, keys, strict=False) if isinstance(each, str | int)}


def _facts(record: FactRecord, root: FactType, corrections: Corrections) -> Any:
    facts = record.facts(root)
    if isinstance(facts, XmlDocument):
        if corrections.mode == "inference":
            return facts.text()
        facts = _node_values(facts.root_fact(), root)
    return _with_member_names(json_value(validated(facts, root), root), root, corrections.member_names)


def _node_values(value: Any, type_: Type) -> Any:
    if isinstance(type_, ListType):
        return [_node_values(each, type_.item) for each in value]
    if isinstance(type_, FactType) and isinstance(value, NodeFact):
        members = (each for each in type_.members.values() if value.has(each) or isinstance(each.type, ListType))
        return {each.name: _node_values(value.read(each), each.type) for each in members}
    return value


def _with_member_names(value: Any, type_: Type, names: Mapping[MemberKey, str]) -> Any:
    match type_, value:
        case ListType(item), list():
            return [_with_member_names(each, item, names) for each in value]
        case MapType(_, item), dict():
            return {key: _with_member_names(each, item, names) for key, each in value.items()}
        case FactType(name, members=members), dict():
            return {
                names.get((name, key), key): _with_member_names(each, members[key].type, names)
                for key, each in value.items()
                if key in members
            }
    return value


def _held_facts(root: FactType, corrections: Corrections) -> dict[str, str]:
    """If the root only holds facts of several types, as working memory does: the name of each member's type."""
    held = {name: leaf_types(each.type)[-1] for name, each in root.members.items()}
    kinds = set(held.values())
    if len(kinds) < len(held) or not all(isinstance(each, FactType) for each in kinds):
        return {}
    if root in named_types(kinds) or any(isinstance(each.type, MapType) for each in root.members.values()):
        return {}
    return {
        corrections.member_names.get((root.name, name), name): corrections.type_names.get(str(each), str(each))
        for name, each in held.items()
    }
