"""The nodes of a tree of facts, as the test facts and the facts of a run are shown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from composer.state.scenarios import Memory, document_types, fact_label, is_document
from engine.debugging.changes import Items, value_words
from engine.facts.blank import blank_facts
from engine.facts.json_codec import json_text, parse_json
from engine.facts.tabular.cells import date_readings
from engine.facts.values import ABSENT, converter
from engine.language.checking.rulesets import Checked
from engine.language.suggestions import is_near_miss
from engine.library.dates import iso_text
from engine.model import types
from engine.model.errors import FileError
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Primitive, Type
from engine.model.words import listing

FactPath: TypeAlias = tuple[str | int, ...]

_SHORT_LIST = 3
_NAMES = (types.DATETIME, types.TIMESPAN)
_TEXTS = (types.STRING, types.CHAR, types.TIMESPAN)
_UNTYPED = (types.UNKNOWN, types.OBJECT)


@dataclass(frozen=True, slots=True)
class FactNode:
    """A place in a tree of facts: its type, its value, and what may be done to it."""

    path: FactPath
    value: Any  # ABSENT if the facts leave it out
    declared: Type
    member: FactMember | None = None
    meant: str = ""  # for a name that no member has: the member that it nearly spells
    label: str = ""  # for a fact in working memory, which is listed at the top whatever its path
    is_document: bool = False

    @property
    def key(self) -> str | int:
        return self.label or self.path[-1]

    @property
    def type(self) -> Type:
        return types.without_null(self.declared)

    @property
    def title(self) -> str:
        return f"[{self.key}]" if isinstance(self.key, int) else self.key

    @property
    def words(self) -> str:
        if self.is_document:
            return "XML document"
        if self.label and self.value == []:
            return "none"
        if isinstance(self.value, dict) and isinstance(self.type, FactType):
            is_list_item = isinstance(self.key, int)
            return listing([value_words(each) for each in self.value.values()]) if is_list_item else ""
        return value_words(self.value, is_name=self.is_name)

    @property
    def is_name(self) -> bool:
        return isinstance(self.type, EnumType) or self.type in _NAMES

    @property
    def is_container(self) -> bool:
        return isinstance(self.type, FactType | ListType | MapType) or isinstance(self.value, Items | dict)

    @property
    def has_children(self) -> bool:
        return isinstance(self.value, Items | dict) and bool(self.value or self.children())

    @property
    def starts_open(self) -> bool:
        is_top = bool(self.label) or len(self.path) == 1
        return is_top and not (isinstance(self.value, Items) and len(self.value) > _SHORT_LIST)

    @property
    def accepts_null(self) -> bool:
        if self.label:
            return False
        return self.member.accepts_null if self.member else not types.is_value_type(self.declared)

    @property
    def default(self) -> Any:
        return ABSENT if self.member is None or self.member.default is types.NO_DEFAULT else self.member.default

    @property
    def choices(self) -> dict[str, Any]:
        """The values to choose from, by their words, where they are few."""
        choices: dict[str, Any] = {}
        if self.type is types.BOOL:
            choices = {"yes": True, "no": False}
        elif isinstance(self.type, EnumType):
            choices = {name: name for name in self.type.numbers}
        return choices | {"null": None} if choices and self.accepts_null else choices

    @property
    def fault(self) -> str:
        if self.meant:
            return f"No {'type' if self.label else 'member'} has this name. Did you mean {self.meant}?"
        if self.value is None:
            return "" if self.accepts_null else "This cannot be null."
        if self.value is ABSENT:
            return ""
        if isinstance(self.type, ListType):
            return "" if isinstance(self.value, Items) else "This must be a list."
        if isinstance(self.type, FactType | MapType):
            return "" if isinstance(self.value, dict) else "This must hold named values."
        try:
            converter(self.declared)(self.value)
        except ValueError as error:
            return f"{str(error)[:1].upper()}{str(error)[1:]}."
        return ""

    @property
    def editable_text(self) -> str:
        if self.value is ABSENT or self.value is None:
            return ""
        return self.value if isinstance(self.value, str) and self.type not in _UNTYPED else json_text(self.value)

    def parsed(self, text: str) -> Any:
        """What typed text stands for. Text that does not fit is kept as it is, and shown as a fault."""
        if self.type in _TEXTS:
            return text
        if not text.strip():
            return None if self.accepts_null else ABSENT
        if self.type is types.DATETIME:
            readings = set(date_readings(text).values())
            return iso_text(readings.pop()) if len(readings) == 1 else text.strip()
        try:
            return parse_json(text)
        except FileError:
            return text

    def children(self) -> list[FactNode]:
        type_, value = self.type, self.value
        if isinstance(value, Items):
            item = type_.item if isinstance(type_, ListType) else types.UNKNOWN
            return [FactNode((*self.path, number), each, item) for number, each in enumerate(value)]
        if not isinstance(value, dict):
            return []
        members = type_.members if isinstance(type_, FactType) else {}
        missing = [name for name in members if name not in value]
        other = type_.value if isinstance(type_, MapType) else types.UNKNOWN
        declared = [
            FactNode((*self.path, name), value.get(name, ABSENT), member.type, member)
            for name, member in members.items()
            if name in value or not member.is_computed
        ]
        return declared + [
            FactNode((*self.path, name), each, other, meant=next((m for m in missing if is_near_miss(name, m)), ""))
            for name, each in value.items()
            if name not in members
        ]


def blank_value(type_: Type) -> Any:
    holder = FactType("", members={"value": FactMember("value", types.without_null(type_))})
    return blank_facts(holder)["value"]


def with_value(tree: Any, path: FactPath, value: Any) -> Any:
    """A copy of the tree with that value at the path. ABSENT removes what is there."""
    if not path:
        return value
    step, copy = path[0], tree.copy()
    if len(path) > 1:
        copy[step] = with_value(tree[step], path[1:], value)
    elif value is not ABSENT:
        copy[step] = value
    elif isinstance(tree, list) or step in tree:
        del copy[step]
    return copy


def memory_nodes(checked: Checked, memory: Memory) -> list[FactNode]:
    """The top nodes in inference mode: one for each fact, and one for each type that has none."""
    known: dict[str, Type] = dict.fromkeys(document_types(checked), types.UNKNOWN)
    known |= {name: each for name, each in checked.fact_types.items() if not each.document}
    used = (each.type for slots in checked.slots.values() for each in slots)
    known |= {each.name: each for each in used if isinstance(each, Primitive)}
    nodes = []
    for name in known | memory:
        type_ = known.get(name, types.UNKNOWN)
        is_known = name in known or name in checked.fact_types
        meant = "" if is_known else next((each for each in known if is_near_miss(name, each)), "")
        if not memory.get(name) and name in known:
            nodes.append(FactNode((name,), [], ListType(type_), label=name))
        for number, fact in enumerate(memory.get(name, ())):
            key, is_xml = (name, number), is_document(checked, name, fact)
            declared = types.UNKNOWN if is_xml else type_
            nodes.append(FactNode(key, fact, declared, meant=meant, label=fact_label(key), is_document=is_xml))
    return nodes
