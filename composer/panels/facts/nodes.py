"""The nodes of a tree of facts, as the test facts and the facts of a run are shown."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, TypeAlias

from PySide6.QtCore import QLocale

from composer.state.scenarios import Memory, document_types, fact_label, is_document
from engine.debugging.changes import Items, value_words
from engine.facts.blank import blank_facts
from engine.facts.display import (
    display_text,
    in_per_cent,
    is_percentage,
    is_rounded,
    with_per_cent,
    without_quoted_per_cent,
)
from engine.facts.json_codec import json_text, parse_json
from engine.facts.tabular.cells import cell_reader, column_dialect, date_readings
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
_LONGEST_INLINE = 24
_NAMES = (types.DATETIME, types.TIMESPAN)
_TEXTS = (types.STRING, types.CHAR)
_DATE_ORDER = re.compile(r"(?i)(dd?\W{1,2}mm?\W)|mm?\W{1,2}dd?\W").search  # of a format such as dd/mm/yyyy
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
    shown: str = ""  # the display format of the member that it is, or lies in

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
        if isinstance(self.value, dict) and isinstance(self.type, FactType):
            is_list_item = isinstance(self.key, int)
            return listing([each.words for each in self.children() if each.value is not ABSENT]) if is_list_item else ""
        if isinstance(self.value, dict | Items):
            return display_text(self.value, self.type, self.shown) if self.is_inline else value_words(self.value)
        if isinstance(self.value, str) and (self.type in _UNTYPED or self.value != self.value.strip()):
            return value_words(self.value)  # without quotation marks, it could pass for a number or lose its spaces
        return display_text(self.value, self.type, self.shown) or "empty"

    @property
    def exact(self) -> FactNode:
        """The node without its format, if that rounds its value."""
        return replace(self, shown="") if self.shown and is_rounded(self.value, self.type, self.shown) else self

    def tip(self, title: str = "") -> str:
        """Its name and its value, with all the digits."""
        exact = self.exact
        return f"{title or self.title}: {self.words}" + ("" if exact is self else f", exactly {exact.words}")

    def was(self, old: Any) -> str:
        """The note on an earlier value, with all its digits if it would otherwise look the same."""
        before = replace(self, value=old)
        choices = (each.words for each in (before, replace(before, shown="")))
        return next((f"was {each}" for each in choices if each and each != self.words), "changed")

    @property
    def is_blank(self) -> bool:
        """Whether its words only stand for the lack of a value."""
        return (
            self.value is ABSENT
            or self.value is None
            or (isinstance(self.value, str | dict | Items) and not self.value)
        )

    @property
    def is_inline(self) -> bool:
        """Whether it is a list or a map so short that its words can hold all of it."""
        if not isinstance(self.value, Items) or not self.value:
            return self.is_blank and self.is_container
        is_flat = len(self.value) <= _SHORT_LIST and not any(isinstance(each, dict | Items) for each in self.value)
        return is_flat and len(display_text(self.value, self.type, self.shown)) <= _LONGEST_INLINE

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
        if (
            self.type is types.DATETIME
            and not self.fault
            and date_readings(words := display_text(self.value, self.type))
        ):
            return words
        if self.type in types.FRACTIONS and type(self.value) in (int, Decimal) and is_percentage(self.shown):
            return in_per_cent(f"{Decimal(self.value):f}", self.shown)
        return self.value if isinstance(self.value, str) and self.type not in _UNTYPED else json_text(self.value)

    def parsed(self, text: str) -> Any:
        """What typed text stands for. Text that does not fit is kept as it is, and shown as a fault."""
        if self.type in _TEXTS:
            return text
        if not text.strip():
            return None if self.accepts_null else ABSENT
        if self.type is types.DATETIME:
            readings = set(date_readings(text).values())
            if readings and (order := _DATE_ORDER(self.shown)):
                readings = {date_readings(text).get("dmy" if order[1] else "mdy", min(readings))}
            return iso_text(readings.pop()) if len(readings) == 1 else text.strip()
        if self.type in types.FRACTIONS:
            text = with_per_cent(text, self.shown)
        if self.type is not types.TIMESPAN:
            with suppress(FileError):
                return parse_json(text)
        if self.type in (*types.NUMBERS, types.TIMESPAN, types.BOOL):
            typed = without_quoted_per_cent(text.strip(), self.shown)
            dialect = column_dialect([typed])  # 99,90 has one reading, wherever it is typed
            if not dialect.decimal and QLocale.system().decimalPoint() == ".":
                dialect = replace(dialect, decimal="point")
            with suppress(ValueError):
                return parse_json(json_text(cell_reader(self.type, dialect)(typed)))
        return text

    def children(self) -> list[FactNode]:
        type_, value = self.type, self.value
        if isinstance(value, Items):
            item = type_.item if isinstance(type_, ListType) else types.UNKNOWN
            return [FactNode((*self.path, number), each, item, shown=self.shown) for number, each in enumerate(value)]
        if not isinstance(value, dict):
            return []
        members = type_.members if isinstance(type_, FactType) else {}
        missing = [name for name in members if name not in value]
        other = type_.value if isinstance(type_, MapType) else types.UNKNOWN

        def meant(name: str) -> str:
            return next((each for each in missing if is_near_miss(name, each)), "")

        declared = [
            FactNode((*self.path, name), value.get(name, ABSENT), member.type, member, shown=member.shown)
            for name, member in members.items()
            if name in value or not member.is_computed
        ]
        return declared + [
            FactNode((*self.path, name), each, other, meant=meant(name), shown=self.shown)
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
