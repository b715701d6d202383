"""The three-way merge of what two authors made of one version, item by item."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from engine.analysis.folder_moves import place_words
from engine.analysis.items import ItemPrinter, aligned, fields_of, heading, label_of, moved, name_of, noun_of, paired
from engine.analysis.losses import comments_in, gains, losses
from engine.formats.ruleset.blocks import Block
from engine.language.canonical import canonical_cell, canonical_rows
from engine.model.documents import Clause, Document, Item, MemberDeclaration, Rule, RuleSet, UnreadItem
from engine.model.settings import SETTINGS
from engine.model.tables import DecisionTable, Row
from engine.model.words import counted

Side: TypeAlias = Literal["mine", "theirs"]
T = TypeVar("T")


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
    """The result of a merge. `content` has mine wherever there is a clash, and is laid out as their file is."""

    content: Document
    clashes: tuple[Clash, ...]
    _documents: _Three[Document] = field(repr=False)

    def resolved(self, choices: Sequence[Side], *, keeps: bool = False) -> Document:
        """The merged document, given a choice for each clash. With `keeps`, what they removed or cut short stays."""
        if len(choices) != len(self.clashes):
            raise ValueError("Each clash needs one choice.")
        return _Merger(choices, keeps).document(self._documents) if keeps or "theirs" in choices else self.content

    def removals(self, choices: Sequence[Side] = ()) -> list[str]:
        """A line for each thing of mine that the merge takes away, apart from what those choices give up."""
        kept, merged = self.resolved(choices, keeps=True), self.resolved(choices)
        lines = losses(kept, merged)
        return lines and [*lines, *(f"Instead, theirs has: {each}" for each in gains(kept, merged))]


def merge(base: Document, mine: Document, theirs: Document) -> Merge:
    """Merges two documents that were both made from `base`."""
    merger, documents = _Merger(()), _Three(base, mine, theirs)
    return Merge(merger.document(documents), tuple(merger.clashes), documents)


def removals(old: Document, new: Document) -> list[str]:
    """What is gone from `new`, or cut short there."""
    return merge(old, old, new).removals()


class _Three(NamedTuple, Generic[T]):
    base: T
    mine: T
    theirs: T

    def field(self, name: str) -> _Three[Any]:
        return _Three(*(getattr(each, name) for each in self))

    def newer(self) -> Side | None:
        """The side to take, unless both changed it in different ways."""
        if self.mine in (self.base, self.theirs):
            return "theirs"
        return "mine" if self.theirs == self.base else None


_Printers: TypeAlias = _Three[ItemPrinter]


@dataclass(frozen=True, slots=True)
class _AlignedLists:
    """Three versions of a list. For each item, `places` tells where it is in each and `rows` what it is, or None."""

    items: _Three[Any]
    places: list[_Three[Any]]
    rows: list[_Three[Any]]

    @classmethod
    def of(cls, items: _Three[Any], printers: _Printers) -> _AlignedLists:
        """Aligns the lists. What both added under one name is one item."""
        to_mine, to_theirs = (paired(items.base, items[at], (printers.base, printers[at])) for at in (1, 2))
        places: list[_Three[Any]] = [_Three(at, to_mine.get(at), to_theirs.get(at)) for at in range(len(items.base))]
        added: dict[tuple[str, str], list[int]] = defaultdict(list)
        for at in sorted(set(range(len(items.theirs))) - set(to_theirs.values()), reverse=True):
            added[label_of(items.theirs[at])].append(at)
        for at in sorted(set(range(len(items.mine))) - set(to_mine.values())):
            found = added.get(label_of(items.mine[at]))
            places.append(_Three(None, at, found.pop() if found else None))
        places += [_Three(None, None, at) for each in added.values() for at in each]
        rows = [
            _Three(*(None if at is None else side[at] for side, at in zip(items, each, strict=True))) for each in places
        ]
        return cls(items, places, rows)

    def has_moved(self, side: int) -> bool:
        """Whether rules changed their order where it breaks ties."""
        pairs = {each.base: each[side] for each in self.places if None not in (each.base, each[side])}
        return bool(moved(self.items[side], pairs))

    def order(self, leader: Side) -> Iterator[int]:
        """The rows in the leader's order. What only the other has follows the item that it followed there."""
        followers: dict[int | None, list[int]] = defaultdict(list)
        latest = None
        for at in self._listed("mine" if leader == "theirs" else "theirs"):
            if getattr(self.places[at], leader) is None:
                followers[latest].append(at)
            else:
                latest = at
        yield from followers[None]
        for at in self._listed(leader):
            yield at
            yield from followers.get(at, ())

    def _listed(self, side: Side) -> list[int]:
        rows = {getattr(each, side): at for at, each in enumerate(self.places)}
        return [rows[place] for place in range(len(getattr(self.items, side)))]


def _namesakes(rows: list[_Three[Any]]) -> Iterator[tuple[int, int]]:
    """Pairs of different items to which the two gave the same new name."""

    def newly_named(side: int) -> dict[tuple[str, str], int]:
        named = ((label_of(each[side]), each.base, at) for at, each in enumerate(rows) if each[side])
        return {label: at for label, base, at in named if not base or label_of(base) != label}

    theirs = newly_named(2)
    return ((at, theirs[name]) for name, at in newly_named(1).items() if theirs.get(name, at) != at)


def _row_stretches(rows: _Three[tuple[Row, ...]]) -> Iterator[_Three[tuple[Row, ...]]]:
    """The three lists of a table's rows and notes, cut at each row whose cells neither side changed."""
    base, mine, theirs = (canonical_rows(tuple(row[:-1] for row in each)) for each in rows)
    to_mine, to_theirs = aligned(base, mine), aligned(base, theirs)
    stable = [(at, to_mine[at], to_theirs[at]) for at in to_mine if at in to_theirs]
    starts = 0, 0, 0
    for ends in (*stable, tuple(map(len, rows))):
        stretch = _Three(*(side[start:end] for side, start, end in zip(rows, starts, ends, strict=True)))
        if len(set(map(len, stretch))) == 1:  # edited in place, so neighbours do not clash
            yield from (_Three(*(side[at : at + 1] for side in stretch)) for at in range(len(stretch.base)))
        else:
            yield stretch
        yield _Three(*(side[end : end + 1] for side, end in zip(rows, ends, strict=True)))
        starts = ends[0] + 1, ends[1] + 1, ends[2] + 1


class _Layout:
    """A merged file is laid out as theirs is. This finds the places in it for what was read from mine."""

    def __init__(self, mine: Item, theirs: Item, shared: Iterable[tuple[Item | None, Item | None]]) -> None:
        origins = ((own.origin, other.origin) for own, other in shared if own and other)
        pairs = sorted((a.position, b.position) for a, b in origins if isinstance(a, Block) and isinstance(b, Block))
        self._mine, self._theirs = [each for each, _ in pairs], [each for _, each in pairs]
        self._top = theirs.origin.position if isinstance(theirs.origin, Block) else 0
        self._loose = sorted(each.position for each in mine.origin.loose) if isinstance(mine.origin, Block) else []

    def beside_neighbour(self, origin: Any) -> Any:
        if not isinstance(origin, Block):
            return origin
        at = bisect_right(self._mine, origin.position)
        if at and bisect_left(self._loose, self._mine[at - 1]) < bisect_left(self._loose, origin.position):
            return self._before_neighbour(origin)  # it stands under a comment
        return _placed(origin, self._theirs[at - 1] if at else self._top)

    def with_loose_comments(self, header: Any, base: Any, mine: Any, theirs: Any, *, keeps: bool) -> Any:
        """Comments that belong to no item: theirs, less those that I removed, with those that I added or `keeps`."""
        if not isinstance(header, Block):
            return header
        before, own, other = (each.loose if isinstance(each, Block) else [] for each in (base, mine, theirs))
        had, have = (set(map(comments_in, each)) for each in (before, own))
        kept = [each for each in other if comments_in(each) not in had - have or not comments_in(each)]
        known = {(), *(() if keeps else had), *map(comments_in, other)}
        added = [self._before_neighbour(each) for each in own if comments_in(each) not in known]
        return replace(header, loose=kept + added)

    def _before_neighbour(self, block: Block) -> Block:
        at = bisect_left(self._mine, block.position)
        return _placed(block, self._theirs[at] - 1 if at < len(self._theirs) else max(self._theirs, default=self._top))


def _placed(block: Block, position: int) -> Block:
    name = "lines" if block.lines else "lead"
    first, *rest = getattr(block, name)
    lines: dict[str, Any] = {name: [first._replace(number=position), *rest]}
    return replace(block, **lines)


class _Merger:
    def __init__(self, choices: Sequence[Side], keeps: bool = False) -> None:
        self._keeps = keeps
        self.clashes: list[Clash] = []
        self._choices = iter(choices)

    def document(self, documents: _Three[Document]) -> Document:
        merged: Document = self._holder(documents, _Three(ItemPrinter(), ItemPrinter(), ItemPrinter()))
        return merged

    def _choose(self, item: Item, cause: str, mine: str, theirs: str) -> Side:
        name = item.file if isinstance(item, Document) else name_of(item)
        self.clashes.append(Clash(noun_of(item), name, cause, mine, theirs))
        return next(self._choices, "mine")

    def _choose_item(self, items: _Three[Any], printers: _Printers, cause: str) -> Side:
        texts = (printers[at].text(items[at], as_typed=True) for at in (1, 2))
        return self._choose(items.mine or items.theirs, cause, *texts)

    def _holder(self, items: _Three[Any], outer: _Printers) -> Any:
        """Merges a ruleset, a fact or the like: each of its settings and each of its items by itself."""
        values, disputed = _own_values(items, outer)
        if self._keeps:
            own = {name: getattr(items.mine, name) for name in values}
            values |= {name: each for name, each in own.items() if _is_less(values[name], each, items.theirs)}
        if disputed:
            texts = (_heading_text(replace(each, **values), outer.theirs) for each in items[1:])
            side = self._choose(items.mine, "Both changed its heading.", *texts)
            values |= {name: getattr(getattr(items, side), name) for name in disputed}
        printers = _Three(*(printer.within(each) for printer, each in zip(outer, items, strict=True)))
        lists = {name: _AlignedLists.of(items.field(name), printers) for name in fields_of(items.mine).lists}
        places = _Layout(items.mine, items.theirs, (row[1:] for each in lists.values() for row in each.rows))
        header = _in_place(values["origin"], items.theirs)
        origin = places.with_loose_comments(header, *items.field("origin"), keeps=self._keeps)
        for name, each in lists.items():
            is_ranked = name == "rules" and values["mode"] == "inference"
            merged = self._list(each.rows, printers, places)
            order = each.order(self._leader(each, items.mine if is_ranked else None))
            values[name] = tuple(merged[at] for at in order if merged[at] is not None)
        return replace(items.theirs, **values | {"origin": origin})

    def _list(self, rows: list[_Three[Any]], printers: _Printers, places: _Layout) -> list[Any]:
        decided: dict[int, Side] = {}
        for first, second in _namesakes(rows):
            cause = "Both gave this name to something, but not to the same thing."
            items = _Three(None, rows[first].mine, rows[second].theirs)
            side = decided.get(first) or decided.get(second) or self._choose_item(items, printers, cause)
            decided[first] = decided[second] = side
        merged = []
        for at, row in enumerate(self._in_agreed_folders(rows)):
            asked = len(self.clashes)
            item: Any = getattr(row, decided[at]) if at in decided else self._item(row, printers)
            is_chosen = at in decided or (len(self.clashes) > asked and item is row.theirs)
            if self._keeps and not is_chosen:
                whole = _undiminished(item, row.mine, printers)
                item = item if whole is item else whole and rows[at].mine  # in my folder, as theirs may be cut off
            if item is not None and item is not row.theirs and (item is row.mine or item is rows[at].mine):
                origin = _in_place(item.origin, row.theirs) if row.theirs else places.beside_neighbour(item.origin)
                item = replace(item, origin=origin)
            merged.append(item)
        return merged

    def _in_agreed_folders(self, rows: list[_Three[Any]]) -> list[_Three[Any]]:
        """The rows with each rule in one folder on all sides, so that a move clashes with nothing but another move."""
        moves = {at: folders for at, row in enumerate(rows) if (folders := _folders_if_moved(row))}
        counts, agreed, filed = Counter(moves.values()), dict[_Three[str], str](), [*rows]
        for at, folders in moves.items():
            if folders not in agreed:
                others = f", with {counted(counts[folders] - 1, 'other rule')}" if counts[folders] > 1 else ""
                cause = f"You moved it to {place_words(folders.mine)}, and they to {place_words(folders.theirs)}"
                texts = (f"In {place_words(each)}" for each in folders[1:])
                side = folders.newer() or self._choose(rows[at].mine, f"{cause}{others}.", *texts)
                agreed[folders] = getattr(folders, side)
            filed[at] = _Three(*(each and replace(each, folder=agreed[folders]) for each in rows[at]))
        return filed

    def _leader(self, lists: _AlignedLists, ranked_in: RuleSet | None) -> Side:
        """Whose order the merged list has."""
        shared = [each for each in lists.places if None not in each]
        if side := _Three(*(sorted(shared, key=itemgetter(at)) for at in range(3))).newer():
            return side
        if ranked_in is None or not lists.has_moved(1):
            return "theirs"
        if not lists.has_moved(2):
            return "mine"
        names = ("\n".join(map(name_of, each)) for each in lists.items[1:])
        return self._choose(ranked_in, "Both changed the order of its rules.", *names)

    def _item(self, items: _Three[Any], printers: _Printers) -> Any:
        base, mine, theirs = items
        if base is None and not (mine and theirs):
            return mine or theirs
        if mine is None or theirs is None:
            at = 1 if mine else 2
            if items[at] is None or _said(base, printers.base) == _said(items[at], printers[at]):
                return None
            cause = "You changed it, and they deleted it." if mine else "You deleted it, and they changed it."
            return getattr(items, self._choose_item(items, printers, cause))
        if base is None:
            if _said(mine, printers.mine) == _said(theirs, printers.theirs):
                return mine if _remarks(mine) and not _remarks(theirs) else theirs
            return getattr(items, self._choose_item(items, printers, "Both added one with this name."))
        if fields_of(mine).lists:
            return self._holder(items, printers)
        if mine == base and comments_in(mine.origin) == comments_in(base.origin):
            return theirs
        return self._leaf(items, printers)

    def _leaf(self, items: _Three[Any], printers: _Printers) -> Any:
        """Merges an item without parts. Two edits of a rule may each be right and together wrong, so they clash."""
        values, disputed = _own_values(items, printers)
        if _has_same_columns(items) and disputed in ([], ["table"]):
            values["table"] = self._table(items) if disputed else values["table"]
        elif disputed or not _Three(*map(_said, map(_unformatted, items), printers)).newer():
            return getattr(items, self._choose_item(items, printers, _cause(items)))
        return replace(items.theirs, **values | {"origin": _in_place(values["origin"], items.theirs)})

    def _table(self, rules: _Three[Rule]) -> DecisionTable:
        tables: _Three[DecisionTable] = rules.field("table")
        settings = {}
        for setting in SETTINGS[DecisionTable]:
            values = tables.field(setting.field)
            side = values.newer() or self._choose(rules.mine, f"Both changed “{setting.label}”.", *map(str, values[1:]))
            settings[setting.field] = getattr(values, side)
        rows: list[Row] = []
        for stretch in _row_stretches(tables.field("noted_rows")):
            rows += self._rows(stretch, rules.mine)
        return replace(tables.theirs.with_noted_rows(rows), lines=(), **settings)

    def _rows(self, stretch: _Three[tuple[Row, ...]], rule: Rule) -> Sequence[Row]:
        """Merges rows that end with their notes. One side may change a row's cells, and the other its note."""
        cells = _Three(*(canonical_rows(tuple(row[:-1] for row in each)) for each in stretch))
        notes = _Three(*(tuple(row[-1] for row in each) for each in stretch))
        if {*map(len, stretch)} == {1} and (side := cells.newer()) and (noter := notes.newer()):
            return [getattr(stretch, side)[0][:-1] + getattr(notes, noter)]
        if (side := _Three(*zip(cells, notes, strict=True)).newer()) is None:
            texts = ("\n".join(f"| {' | '.join(row[:-1])} | {row[-1]}".rstrip() for row in e) for e in stretch[1:])
            side = self._choose(rule, "Both changed the same rows.", *texts)
        return stretch.mine if side == "mine" else stretch.theirs


def _unformatted(item: Any) -> Any:
    """The item less a member's display format, which clashes with nothing but another format."""
    return replace(item, shown="") if isinstance(item, MemberDeclaration) else item


def _folders_if_moved(rules: _Three[Any]) -> _Three[str] | None:
    """A rule's folder on each side, if they differ. One that was deleted counts as left where it was."""
    if not isinstance(rules.base, Rule):
        return None
    folders = _Three(*((each or rules.base).folder for each in rules))
    return folders if len({*folders}) > 1 else None


def _own_values(items: _Three[Any], printers: _Printers) -> tuple[dict[str, Any], list[str]]:
    """The merged fields, origin included, and the names of those that cannot be merged."""
    values, disputed = {}, []
    for name in (*fields_of(items.mine).own, "origin"):
        found = items.field(name)
        side = None if name == "origin" else found.newer()
        if side is None:
            sides = zip(printers, items, strict=True)
            meanings = (None if name == "origin" else printer.field(item, name) for printer, item in sides)
            side = _Three(*zip(meanings, map(comments_in, found), strict=True)).newer()
        if side:
            values[name] = getattr(found, side)
        else:
            disputed.append(name)
    return values, disputed


def _undiminished(merged: Any, mine: Any, printers: _Printers) -> Any:
    """Mine, if the merged item says less. What they left unreadable is the stump of something that is kept."""
    if mine is None or merged is None:
        return None if isinstance(merged, UnreadItem) else mine or merged
    if fields_of(mine).lists:
        return merged
    names = (name for name in fields_of(mine).own[1:] if getattr(merged, name) != getattr(mine, name))
    values = ((printers.theirs.field(merged, name), printers.mine.field(mine, name)) for name in names)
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
            return f"{value.columns} {[('row', *each) for each in value.rows]} {value.notes}"
    return str(value) if value and isinstance(value, str | tuple) else ""


def _heading_text(item: Item, printer: ItemPrinter) -> str:
    is_file = isinstance(item, Document)
    return "\n".join(comments_in(item.origin)) if is_file else printer.text(heading(item), as_typed=True)


def _said(item: Any, printer: ItemPrinter) -> tuple[Any, ...]:
    return getattr(item, fields_of(item).content[0]), printer.content(item)


def _remarks(item: Item) -> set[str]:
    return {each for name in (*fields_of(item).own, "origin") for each in comments_in(getattr(item, name))}


def _cause(items: _Three[Any]) -> str:
    base, mine, theirs = map(name_of, items)
    if mine != base:
        return f'You renamed it from "{base}", and they {"changed" if theirs == base else "renamed"} it too.'
    return "Both changed it." if theirs == base else f'You changed it, and they renamed it "{theirs}".'


def _in_place(origin: Any, theirs: Item) -> Any:
    if isinstance(origin, Block) and isinstance(theirs.origin, Block) and origin is not theirs.origin:
        return _placed(origin, theirs.origin.position)
    return origin


def _has_same_columns(items: _Three[Any]) -> bool:
    if not all(isinstance(each, Rule) and each.table for each in items):
        return False
    tables = (each.table for each in items)
    return len({tuple(map(canonical_cell, map(str, each.columns))) for each in tables}) == 1
