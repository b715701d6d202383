"""Joins what two authors made of one version, item by item."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from engine.analysis.losses import gains, losses
from engine.analysis.meaning import (
    Wording,
    heading,
    list_fields,
    meant_fields,
    name_of,
    noun_of,
    own_fields,
)
from engine.analysis.remarks import Places, comments_in, placed
from engine.analysis.three_way import Lists, Side, Three, Wordings, namesakes, row_stretches
from engine.formats.ruleset.blocks import Block
from engine.language.canonical import canonical_cell, canonical_rows
from engine.model.documents import Clause, Document, Item, Rule, RuleSet, UnreadItem
from engine.model.tables import DecisionTable, Row


@dataclass(frozen=True, slots=True)
class Clash:
    """Something that both changed, each in their own way. `mine` and `theirs` are text, and empty if it was deleted."""

    item: str
    name: str
    cause: str
    mine: str
    theirs: str

    @property
    def subject(self) -> str:
        return f'{self.item.capitalize()} "{self.name}"'

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Merge:
    """`content` has mine wherever there is a clash, and is laid out as their file is."""

    content: Document
    clashes: tuple[Clash, ...]
    _documents: Three[Document] = field(repr=False)

    def resolved(self, choices: Sequence[Side], *, keeps: bool = False) -> Document:
        """With a choice for each clash, in order. With `keeps`, what they removed or cut short stays as I have it."""
        if len(choices) != len(self.clashes):
            raise ValueError("Each clash needs one choice.")
        return _Merger(choices, keeps).document(self._documents) if keeps or "theirs" in choices else self.content

    def removals(self, choices: Sequence[Side] = ()) -> list[str]:
        """A line for each thing of mine that the merge takes away, apart from what those choices give up."""
        kept, merged = self.resolved(choices, keeps=True), self.resolved(choices)
        lines = losses(kept, merged)
        return lines and [*lines, *(f"Instead, theirs has: {each}" for each in gains(kept, merged))]


def merge(base: Document, mine: Document, theirs: Document) -> Merge:
    merger, documents = _Merger(()), Three(base, mine, theirs)
    return Merge(merger.document(documents), tuple(merger.clashes), documents)


def removals(old: Document, new: Document) -> list[str]:
    """What is gone from `new`, or cut short there."""
    return merge(old, old, new).removals()


class _Merger:
    def __init__(self, choices: Sequence[Side], keeps: bool = False) -> None:
        self._keeps = keeps
        self.clashes: list[Clash] = []
        self._choices = iter(choices)

    def document(self, documents: Three[Document]) -> Document:
        merged: Document = self._holder(documents, Three(Wording(), Wording(), Wording()))
        return merged

    def _choose(self, item: Item, cause: str, mine: str, theirs: str) -> Side:
        name = item.file if isinstance(item, Document) else name_of(item)
        self.clashes.append(Clash(noun_of(item), name, cause, mine, theirs))
        return next(self._choices, "mine")

    def _choose_item(self, items: Three[Any], wordings: Wordings, cause: str) -> Side:
        texts = (wordings[at].text(items[at], as_typed=True) for at in (1, 2))
        return self._choose(items.mine or items.theirs, cause, *texts)

    def _holder(self, items: Three[Any], outer: Wordings) -> Any:
        """A ruleset, a fact or the like. Each of its settings and each of its items is merged by itself."""
        values, disputed = _own_values(items, outer)
        if self._keeps:
            own = {name: getattr(items.mine, name) for name in values}
            values |= {name: each for name, each in own.items() if _is_less(values[name], each, items.theirs)}
        if disputed:
            texts = (_heading_text(replace(each, **values), outer.theirs) for each in items[1:])
            side = self._choose(items.mine, "Both changed its heading.", *texts)
            values |= {name: getattr(getattr(items, side), name) for name in disputed}
        wordings = Three(*(wording.within(each) for wording, each in zip(outer, items, strict=True)))
        lists = {name: Lists.of(items.field(name), wordings) for name in list_fields(items.mine)}
        places = Places(items.mine, items.theirs, (row[1:] for each in lists.values() for row in each.rows))
        header = _in_place(values["origin"], items.theirs)
        origin = places.with_loose_comments(header, *items.field("origin"), keeps=self._keeps)
        for name, each in lists.items():
            is_ranked = name == "rules" and values["mode"] == "inference"
            merged = self._list(each.rows, wordings, places)
            order = each.order(self._leader(each, items.mine if is_ranked else None))
            values[name] = tuple(merged[at] for at in order if merged[at] is not None)
        return replace(items.theirs, **values | {"origin": origin})

    def _list(self, rows: list[Three[Any]], wordings: Wordings, places: Places) -> list[Any]:
        decided: dict[int, Side] = {}
        for first, second in namesakes(rows):
            cause = "Both gave this name to something, but not to the same thing."
            items = Three(None, rows[first].mine, rows[second].theirs)
            side = decided.get(first) or decided.get(second) or self._choose_item(items, wordings, cause)
            decided[first] = decided[second] = side
        merged = []
        for at, row in enumerate(rows):
            asked = len(self.clashes)
            item: Any = getattr(row, decided[at]) if at in decided else self._item(row, wordings)
            is_chosen = at in decided or (len(self.clashes) > asked and item is row.theirs)
            if self._keeps and not is_chosen:
                item = _undiminished(item, row.mine, wordings)
            if item is not None and item is not row.theirs and item is row.mine:
                origin = _in_place(item.origin, row.theirs) if row.theirs else places.beside_neighbour(item.origin)
                item = replace(item, origin=origin)
            merged.append(item)
        return merged

    def _leader(self, lists: Lists, ranked_in: RuleSet | None) -> Side:
        """Whose order the merged list has."""
        shared = [each for each in lists.places if None not in each]
        if side := Three(*(sorted(shared, key=itemgetter(at)) for at in range(3))).newer():
            return side
        if ranked_in is None or not lists.has_moved(1):
            return "theirs"
        if not lists.has_moved(2):
            return "mine"
        names = ("\n".join(map(name_of, each)) for each in lists.items[1:])
        return self._choose(ranked_in, "Both changed the order of its rules.", *names)

    def _item(self, items: Three[Any], wordings: Wordings) -> Any:
        base, mine, theirs = items
        if base is None and not (mine and theirs):
            return mine or theirs
        if mine is None or theirs is None:
            at = 1 if mine else 2
            if items[at] is None or _said(base, wordings.base) == _said(items[at], wordings[at]):
                return None
            cause = "You changed it, and they deleted it." if mine else "You deleted it, and they changed it."
            return getattr(items, self._choose_item(items, wordings, cause))
        if base is None:
            if _said(mine, wordings.mine) == _said(theirs, wordings.theirs):
                return mine if _remarks(mine) and not _remarks(theirs) else theirs
            return getattr(items, self._choose_item(items, wordings, "Both added one with this name."))
        if list_fields(mine):
            return self._holder(items, wordings)
        if mine == base and comments_in(mine.origin) == comments_in(base.origin):
            return theirs
        return self._leaf(items, wordings)

    def _leaf(self, items: Three[Any], wordings: Wordings) -> Any:
        """Two edits of one rule may each be right and together wrong, so they clash even in different clauses."""
        values, disputed = _own_values(items, wordings)
        if _has_same_columns(items) and disputed in ([], ["table"]):
            values["table"] = self._table(items) if disputed else values["table"]
        elif disputed or not Three(*map(_said, items, wordings)).newer():
            return getattr(items, self._choose_item(items, wordings, _cause(items)))
        return replace(items.theirs, **values | {"origin": _in_place(values["origin"], items.theirs)})

    def _table(self, rules: Three[Rule]) -> DecisionTable:
        tables: Three[DecisionTable] = rules.field("table")
        rows: list[Row] = []
        for stretch in row_stretches(tables.field("rows")):
            side = Three(*map(canonical_rows, stretch)).newer()
            if side is None:
                texts = ("\n".join(f"| {' | '.join(row)} |" for row in each) for each in stretch[1:])
                side = self._choose(rules.mine, "Both changed the same rows.", *texts)
            rows += getattr(stretch, side)
        return replace(tables.theirs, rows=tuple(rows), lines=())


def _own_values(items: Three[Any], wordings: Wordings) -> tuple[dict[str, Any], list[str]]:
    """The merged fields, origin included, and the names of those that cannot be merged."""
    values, disputed = {}, []
    for name in (*own_fields(items.mine), "origin"):
        found = items.field(name)
        side = None if name == "origin" else found.newer()
        if side is None:
            meanings = (
                None if name == "origin" else each.field(item, name) for each, item in zip(wordings, items, strict=True)
            )
            side = Three(*zip(meanings, map(comments_in, found), strict=True)).newer()
        if side:
            values[name] = getattr(found, side)
        else:
            disputed.append(name)
    return values, disputed


def _undiminished(merged: Any, mine: Any, wordings: Wordings) -> Any:
    """Mine, if the merged item says less. What they left unreadable is the stump of something that is kept."""
    if mine is None or merged is None:
        return None if isinstance(merged, UnreadItem) else mine or merged
    if list_fields(mine):
        return merged
    names = (name for name in own_fields(mine)[1:] if getattr(merged, name) != getattr(mine, name))
    values = ((wordings.theirs.field(merged, name), wordings.mine.field(mine, name)) for name in names)
    return mine if _remarks(mine) - _remarks(merged) or any(_is_less(*each, merged) for each in values) else merged


def _is_less(new: Any, old: Any, item: Item) -> bool:
    """Whether a field of the item has lost a comment or words, or breaks off where its file does."""
    if set(comments_in(old)) - set(comments_in(new)):
        return True
    after, before = (re.findall(r"\w+(?:\.\d+)?", _field_text(each)) for each in (new, old))
    ends_file = isinstance(block := item.origin, Block) and bool(block.lines) and not block.lines[-1].ending
    return len(after) < len(before) or (ends_file and after != before and " ".join(before).startswith(" ".join(after)))


def _field_text(value: Any) -> str:
    match value:
        case Clause():
            return value.text or ""
        case DecisionTable():  # a row of blanks counts too
            return f"{value.columns} {[('row', *each) for each in value.rows]}"
    return str(value) if value and isinstance(value, str | tuple) else ""


def _heading_text(item: Item, wording: Wording) -> str:
    is_file = isinstance(item, Document)
    return "\n".join(comments_in(item.origin)) if is_file else wording.text(heading(item), as_typed=True)


def _said(item: Any, wording: Wording) -> tuple[Any, ...]:
    return getattr(item, meant_fields(item)[0]), wording.content(item)


def _remarks(item: Item) -> set[str]:
    return {each for name in (*own_fields(item), "origin") for each in comments_in(getattr(item, name))}


def _cause(items: Three[Any]) -> str:
    base, mine, theirs = map(name_of, items)
    if mine != base:
        return f'You renamed it from "{base}", and they {"changed" if theirs == base else "renamed"} it too.'
    return "Both changed it." if theirs == base else f'You changed it, and they renamed it "{theirs}".'


def _in_place(origin: Any, theirs: Item) -> Any:
    is_text = isinstance(origin, Block) and isinstance(theirs.origin, Block)
    return placed(origin, theirs.origin.position) if is_text and origin is not theirs.origin else origin


def _has_same_columns(items: Three[Any]) -> bool:
    if not all(isinstance(each, Rule) and each.table for each in items):
        return False
    tables = (each.table for each in items)
    return len({(replace(e, columns=(), rows=()), *map(canonical_cell, map(str, e.columns))) for e in tables}) == 1
