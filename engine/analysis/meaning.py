"""What an item says, without its layout, its comments or its file's format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache
from typing import Any

from engine.facts.json_reading import parse_json
from engine.facts.json_writing import json_text
from engine.formats.ruleset.declarations import member_text
from engine.formats.ruleset.writing import document_text
from engine.language.canonical import canonical_clause, canonical_value
from engine.language.parsing import parse_condition
from engine.language.printing import Printer
from engine.model import documents
from engine.model.documents import Clause, Document, Item, MemberDeclaration, RuleSet, Vocabulary
from engine.model.errors import RuleError

# These tell where an item comes from or is kept, and nothing of what it does.
_BOOKKEEPING = ("details", "version", "target")
_NOUNS = {"NamedCondition": "condition", "ValueSet": "set of values", "UnreadItem": "unread text"}


def _sorted_fields(kind: Any) -> tuple[tuple[str, ...], ...]:
    held = ((each.name, str(each.type).removeprefix("tuple[").removesuffix(", ...]")) for each in fields(kind))
    lists = tuple(name for name, type_ in held if Item in getattr(getattr(documents, type_, None), "__mro__", ()))
    own = tuple(each.name for each in fields(kind) if each.compare and each.name not in lists)
    return lists, own, tuple(name for name in own if name not in _BOOKKEEPING)


_fields_of: Callable[[type], tuple[tuple[str, ...], ...]] = cache(_sorted_fields)


def list_fields(item: Item) -> tuple[str, ...]:
    """The fields that hold further items."""
    return _fields_of(type(item))[0]


def own_fields(item: Item) -> tuple[str, ...]:
    """The other fields. The first of them names the item."""
    return _fields_of(type(item))[1]


def meant_fields(item: Item) -> tuple[str, ...]:
    return _fields_of(type(item))[2]


def name_of(item: Any) -> str:
    name = item.name if hasattr(item, "name") else getattr(item, own_fields(item)[0])
    return ".".join(name) if isinstance(name, tuple) else str(name)


def label_of(item: Item) -> tuple[str, str]:
    """One file may hold several versions under one name."""
    return name_of(item), getattr(item, "version", "")


def heading(item: Any) -> Any:
    """A ruleset's items have changes of their own."""
    if not isinstance(item, RuleSet | Vocabulary):
        return item
    emptied: dict[str, Any] = dict.fromkeys(list_fields(item), ())
    return replace(item, **emptied)


def noun_of(item: Item) -> str:
    kind = type(item).__name__
    return (
        "table"
        if getattr(item, "table", None) and kind == "Rule"
        else _NOUNS.get(kind, kind.removesuffix("Declaration").lower())
    )


class Wording:
    """Spells the items of one ruleset or vocabulary in one way, however they were typed or stored."""

    def __init__(self, section: Item | None = None) -> None:
        self._section = section if isinstance(section, RuleSet | Vocabulary) else RuleSet("")
        self._printer = Printer(section if isinstance(section, RuleSet) else RuleSet(""))

    def within(self, item: Item) -> Wording:
        return Wording(item) if isinstance(item, RuleSet | Vocabulary) else self

    def field(self, item: Item, name: str) -> Any:
        """A field's value, equal to another's if they mean the same."""
        value = getattr(item, name)
        if name in ("given", "default") and value:
            with suppress(RuleError):
                return json_text(parse_json(value))
        if name == "expectations":
            return tuple(canonical_clause(parse_condition(each), self._printer) for each in value)
        return canonical_value(item, name, self._printer)

    def content(self, item: Item) -> tuple[Any, ...]:
        """All that the item says but its name."""
        own = (self.field(item, name) for name in meant_fields(item)[1:])
        inner = self.within(item)
        return *own, frozenset((name_of(each), inner.content(each)) for each in _parts(item))

    def text(self, item: Item | None, *, as_typed: bool = False) -> str:
        """The item as a `.ruleset` file would have it."""
        if item is None:
            return ""
        if isinstance(item, MemberDeclaration):
            return member_text(item)
        if isinstance(item, RuleSet | Vocabulary):
            return _section_text(item if as_typed else self._plain(item))
        kind = type(self._section)
        holder = next(each.name for each in fields(kind) if str(each.type) == f"tuple[{type(item).__name__}, ...]")
        alone: dict[str, Any] = {holder: (self._printed(item) if as_typed else self._plain(item),)}
        return _section_text(kind("", **alone)).partition("\n")[2].strip("\n")

    def _printed(self, item: Any) -> Any:
        """Clauses from XML have no text, and need their ruleset's declarations to be given one."""
        values = ((name, getattr(item, name)) for name in own_fields(item))
        texts = {name: Clause((), self._printer.text(each)) for name, each in values if isinstance(each, Clause)}
        return replace(item, **texts)

    def _plain(self, item: Any) -> Any:
        kind, inner = type(item), self.within(item)
        own = {name: self.field(item, name) for name in meant_fields(item)}
        return kind(**own, **{name: tuple(map(inner._plain, getattr(item, name))) for name in list_fields(item)})


def _parts(item: Item) -> Iterator[Item]:
    return (each for name in list_fields(item) for each in getattr(item, name))


def _section_text(section: RuleSet | Vocabulary) -> str:
    whole = Document((section,)) if isinstance(section, RuleSet) else Document(vocabularies=(section,))
    return document_text(whole, brief=True).replace("\r\n", "\n").strip("\n")
