"""A document's items as comparing and merging see them: their fields and text, and which is which in two versions."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from engine.facts.json_codec import json_text, parse_json
from engine.formats.ruleset.declarations import member_text
from engine.formats.ruleset.writing import document_text
from engine.language.canonical import canonical_clause, canonical_value
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import Printer
from engine.model import documents
from engine.model.documents import Clause, Document, Item, MemberDeclaration, Rule, RuleSet, Vocabulary
from engine.model.errors import RuleError
from engine.model.tables import DecisionTable

# These tell where an item comes from or is kept, and nothing of what it does.
_BOOKKEEPING = ("details", "version", "target")
_NOUNS = {"NamedCondition": "condition", "ValueSet": "set of values", "UnreadItem": "unread text"}

_LIKENESS = 0.7  # the share of its words that an item keeps, if it was both renamed and edited


class ItemFields(NamedTuple):
    """The names of the fields of one kind of item."""

    lists: tuple[str, ...]  # those that hold further items
    own: tuple[str, ...]  # the others, of which the first names the item
    content: tuple[str, ...]  # the own fields, less those that only tell where the item comes from or is kept


def fields_of(item: Item) -> ItemFields:
    return _fields_of_kind(type(item))


def _sorted_fields(kind: Any) -> ItemFields:
    stated = [each for each in fields(kind) if each.compare]  # not, for one, the vocabularies that were found for it
    held = ((each.name, str(each.type).removeprefix("tuple[").removesuffix(", ...]")) for each in stated)
    lists = tuple(name for name, type_ in held if Item in getattr(getattr(documents, type_, None), "__mro__", ()))
    own = tuple(each.name for each in stated if each.name not in lists)
    return ItemFields(lists, own, tuple(name for name in own if name not in _BOOKKEEPING))


_fields_of_kind: Callable[[type], ItemFields] = cache(_sorted_fields)


def name_of(item: Any) -> str:
    name = item.name if hasattr(item, "name") else getattr(item, fields_of(item).own[0])
    return ".".join(name) if isinstance(name, tuple) else str(name)


def label_of(item: Item) -> tuple[str, str]:
    """The item's name and version, since one file may hold several versions under one name."""
    return name_of(item), getattr(item, "version", "")


def heading(item: Any) -> Any:
    """A ruleset or vocabulary without its items, which have changes of their own. Any other item as it is."""
    if not isinstance(item, RuleSet | Vocabulary):
        return item
    emptied: dict[str, Any] = dict.fromkeys(fields_of(item).lists, ())
    return replace(item, **emptied)


def noun_of(item: Item) -> str:
    kind = type(item).__name__
    if isinstance(item, Rule):
        return "table" if item.table else "formula" if item.is_formula else "rule"
    return _NOUNS.get(kind, kind.removesuffix("Declaration").lower())


class ItemPrinter:
    """Prints the items of one ruleset or vocabulary in canonical form, however they were typed or stored."""

    def __init__(self, section: Item | None = None) -> None:
        self._section = section if isinstance(section, RuleSet | Vocabulary) else RuleSet("")
        self._printer = Printer(section if isinstance(section, RuleSet) else RuleSet(""))

    def within(self, item: Item) -> ItemPrinter:
        """The printer for the item's parts."""
        return ItemPrinter(item) if isinstance(item, RuleSet | Vocabulary) else self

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
        own = (self.field(item, name) for name in fields_of(item).content[1:])
        inner = self.within(item)
        parts = (each for name in fields_of(item).lists for each in getattr(item, name))
        return *own, frozenset((name_of(each), inner.content(each)) for each in parts)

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
        """The item with text for its clauses. Those from XML have none, and need the ruleset's declarations."""
        values = ((name, getattr(item, name)) for name in fields_of(item).own)
        texts = {name: Clause((), self._printer.text(each)) for name, each in values if isinstance(each, Clause)}
        return replace(item, **texts)

    def _plain(self, item: Any) -> Any:
        kind, inner = type(item), self.within(item)
        own = {name: self.field(item, name) for name in fields_of(item).content}
        return kind(**own, **{name: tuple(map(inner._plain, getattr(item, name))) for name in fields_of(item).lists})


def _section_text(section: RuleSet | Vocabulary) -> str:
    whole = Document((section,)) if isinstance(section, RuleSet) else Document(vocabularies=(section,))
    return document_text(whole, brief=True).replace("\r\n", "\n").strip("\n")


_Key: TypeAlias = Callable[[Any, ItemPrinter], Hashable]


def paired(old: Sequence[Item], new: Sequence[Item], printers: tuple[ItemPrinter, ItemPrinter]) -> dict[int, int]:
    """The new place of each old item that is still there, under whatever name."""
    pairs: dict[int, int] = {}
    gone, come = list(range(len(old))), list(range(len(new)))

    def pair_by(key: _Key, is_alike: Callable[[int, int], bool] = lambda *_: True) -> None:
        if not (gone and come):
            return
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for at in reversed(come):
            waiting[key(new[at], printers[1])].append(at)
        waiting.pop(None, None)
        for at in gone:
            if (found := waiting.get(key(old[at], printers[0]))) and is_alike(at, found[-1]):
                pairs[at] = found.pop()
        taken = set(pairs.values())
        gone[:] = [at for at in gone if at not in pairs]
        come[:] = [at for at in come if at not in taken]

    def is_alike(first: int, second: int) -> bool:
        return _likeness(printers[0].text(old[first]), printers[1].text(new[second])) >= _LIKENESS

    pair_by(lambda item, _: label_of(item))
    pair_by(lambda item, _: name_of(item))
    pair_by(lambda item, _: getattr(item, "key", None))  # a term, whatever its parameters are called
    if gone and come and hasattr(old[0], "name"):
        pair_by(lambda item, _: item.origin and id(item.origin))
        pair_by(lambda item, printer: printer.content(item))
        pair_by(lambda item, printer: tuple(_bodies(item, printer).items()) or None)
        for name in fields_of(old[0]).content:
            pair_by(lambda item, printer, name=name: _bodies(item, printer).get(name), is_alike)  # type: ignore[misc]
        if len(gone) == len(come) == 1 and isinstance(old[0], RuleSet | Vocabulary):
            pairs[gone[0]] = come[0]
    return pairs


def _bodies(item: Item, printer: ItemPrinter) -> dict[str, Hashable]:
    """The parts that say too much to be the same by chance."""
    values = {name: getattr(item, name) for name in fields_of(item).content if not fields_of(item).lists}
    return {
        name: printer.field(item, name)
        for name, value in values.items()
        if isinstance(value, DecisionTable) or (isinstance(value, Clause) and value.nodes)
    }


def _likeness(first: str, second: str) -> float:
    """The share of words that two items' texts have in common, without the lines that name them."""
    words, others = (Counter(each.partition("\n")[2].split()) for each in (first, second))
    return (words & others).total() / max(words.total(), others.total(), 1)


def moved(new: Sequence[Rule], pairs: dict[int, int]) -> list[int]:
    """The old places of the fewest rules that must have moved past others of their priority."""
    peers: dict[int, list[int]] = defaultdict(list)
    for at in sorted(pairs):
        peers[new[pairs[at]].priority].append(at)
    stayed = {places[each] for places in peers.values() for each in _rising([pairs[at] for at in places])}
    return sorted(pairs.keys() - stayed)


def _rising(numbers: Sequence[int]) -> list[int]:
    """The places of a longest rising run, not necessarily of neighbours: all else has moved."""
    ends: list[int] = []
    before: list[int | None] = []
    for at, number in enumerate(numbers):
        length = bisect_left(ends, number, key=numbers.__getitem__)
        before.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [at]
    run: list[int] = []
    place = ends[-1] if ends else None
    while place is not None:
        run.append(place)
        place = before[place]
    return run[::-1]


def aligned(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """The new place of each line or row that stayed, in order. Unlike difflib, this is never quadratic."""
    size = min(len(old), len(new))
    head = next((at for at in range(size) if old[at] != new[at]), size)
    tail = next((at for at in range(size - head) if old[-1 - at] != new[-1 - at]), size - head)
    places: dict[Hashable, list[int]] = defaultdict(list)
    for at in reversed(range(head, len(new) - tail)):
        places[new[at]].append(at)
    middle = [(at, found.pop()) for at in range(head, len(old) - tail) if (found := places.get(old[at]))]
    kept = (middle[at] for at in _rising([place for _, place in middle]))
    ending = zip(range(len(old) - tail, len(old)), range(len(new) - tail, len(new)), strict=True)
    return {at: at for at in range(head)} | dict(kept) | dict(ending)


def stretches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Each stretch of the old that gave way to one of the new. Either may be empty."""
    start, other_start = 0, 0
    for end, other_end in (*aligned(old, new).items(), (len(old), len(new))):
        if start < end or other_start < other_end:
            yield range(start, end), range(other_start, other_end)
        start, other_start = end + 1, other_end + 1
