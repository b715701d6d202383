"""What changed between two versions, by meaning. Layout, comments and the file's format are not changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Literal, TypeAlias, get_args

from engine.analysis.equivalence import TreeShapes
from engine.analysis.folder_moves import FolderMove, folder_moves, place_words
from engine.analysis.items import ItemPrinter, aligned, fields_of, heading, moved, name_of, noun_of, paired, stretches
from engine.facts.display import displayed_cell
from engine.formats.files import read_bytes
from engine.formats.registry import RULESET, Format, format_of
from engine.formats.ruleset.declarations import for_text
from engine.formats.saving import document_bytes
from engine.language.canonical import fields_besides
from engine.language.checking.rulesets import check
from engine.language.display_formats import declared_format
from engine.language.syntax.lexer import scan
from engine.language.syntax.literals import quoted_text
from engine.language.syntax.printer import type_text
from engine.model.documents import (
    WAIVER,
    Clause,
    Document,
    FactDeclaration,
    Item,
    MemberDeclaration,
    Rule,
    RuleSet,
    Scenario,
    Vocabulary,
)
from engine.model.errors import Part, RuleError
from engine.model.folders import moved_path, parent_of
from engine.model.settings import FOLDER, is_passive
from engine.model.syntax import TypeName
from engine.model.tables import DecisionTable, Row
from engine.model.words import counted, listing, shortened

Kind: TypeAlias = Literal["added", "removed", "renamed", "reprioritised", "switched", "changed", "moved"]

_PARTS = {"condition": "if", "otherwise": "else", "slots": "for", "expectations": "expect", "body": "meaning"}
_SPELLED_OUT = (*get_args(Part), "target", "arithmetic")  # parts that an export may state in another way
NO_RESULT_CHANGES = "This changes no result."
_SHOWN = 200  # characters of a value in a message


@dataclass(frozen=True, slots=True)
class Change:
    """One difference between two versions."""

    kind: Kind
    item: str  # what changed: "rule", "table", "fact", "ruleset"…
    name: str  # its newer name
    ruleset: str = ""  # or vocabulary, that it is part of
    part: str = ""  # "if", "then", "mode", "row 3"…
    old: str = ""
    new: str = ""
    bears_on_runs: bool = True
    # The whole item before and after, spelled alike. Made on demand, as most changes are only ever listed.
    texts: Callable[[], tuple[str, str]] = field(default=lambda: ("", ""), compare=False, repr=False)
    folder: str = ""  # that a rule is in now, or was in when it was removed
    rules: tuple[str, ...] = ()  # those that went from the folder `old` to the folder `new`
    displayed: tuple[str, str] | None = None  # `old` and `new` in their display formats, where they have any

    @property
    def is_refiling(self) -> bool:
        """Whether rules only went to another folder, alone or with all of theirs."""
        return bool(self.rules)

    @property
    def subject(self) -> str:
        if self.item == "rules":
            return counted(len(self.rules), "rule")
        return f'{self.item.capitalize()} "{_brief(self.name)}"'

    @property
    def detail(self) -> str:
        """What happened to the subject."""
        old, new = map(_brief, self.displayed or (self.old, self.new))
        match self.kind:
            case "renamed":
                return f'renamed from "{old}"'
            case "moved" if self.item == "folder":
                return f'moved from "{old}"'
            case "moved" if self.is_refiling:
                names = f": {_brief(self.name)}" if self.item == "rules" else ""
                return f"moved from {place_words(old)} to {place_words(new)}{names}"
            case "switched":
                return f"switched {new}"
            case "moved" if not self.part:
                return "moved among the rules of its priority"
            case "added" | "removed" | "moved":
                return f"{self.part} {self.kind}: {new or old}" if self.part else self.kind
        return f"{self.part}: {old or 'nothing'} → {new or 'nothing'}"

    def __str__(self) -> str:
        return f"{self.subject} {self.detail}{f'. {NO_RESULT_CHANGES}' if self.is_refiling else ''}"

    def as_json(self) -> dict[str, Any]:
        names = ("kind", "item", "name", "ruleset", "part", "old", "new")
        found = {name: getattr(self, name) for name in names} | {"message": str(self)}
        return found | {name: each for name, each in (("folder", self.folder), ("rules", [*self.rules])) if each}


def compare(old: Document, new: Document) -> list[Change]:
    """The changes from `old` to `new`, item by item."""
    changes = _changes(old, new)
    old_format, new_format = format_of(old), format_of(new)
    if old_format is new_format or not changes:
        return changes
    # XML spells out what text leaves unsaid, such as that 0.05 is a decimal. What an export makes alike is alike.
    try:
        exported = _changes(_as(old, new_format), new) if old_format is RULESET else _changes(old, _as(new, old_format))
    except RuleError:
        return changes
    places = {(each.ruleset, each.subject, each.part) for each in exported}
    only_in_xml = "added" if old_format is RULESET else "removed"

    def may_be_spelling(change: Change) -> bool:
        return change.kind == only_in_xml if change.item in ("fact", "member") else change.part in _SPELLED_OUT

    return [each for each in changes if not may_be_spelling(each) or (each.ruleset, each.subject, each.part) in places]


def _changes(old: Document, new: Document) -> list[Change]:
    return list(_Comparison((ItemPrinter(), ItemPrinter())).of_lists(old, new))


def _as(document: Document, format_: Format) -> Document:
    return read_bytes(document_bytes(document, format_.ending), f"exported{format_.ending}")


def summary(changes: Sequence[Change]) -> str:
    """Counts the items that changed: `2 added, 1 changed, 1 folder renamed`."""
    refiled: Counter[tuple[str, str]] = Counter()
    for each in (each for each in changes if each.is_refiling):
        refiled.update({("folder", each.kind): 1} if each.item == "folder" else {("rule", "moved"): len(each.rules)})
    changes = [each for each in changes if not each.is_refiling]
    kinds = (each.kind if each.kind in ("added", "removed") and not each.part else "changed" for each in changes)
    items = {(kind, each.ruleset, each.subject) for kind, each in zip(kinds, changes, strict=True)}
    counts = Counter(kind for kind, *_ in items)
    parts = [f"{counts[kind]:,} {kind}" for kind in ("added", "changed", "removed") if counts[kind]]
    parts += (f"{counted(count, noun)} {kind}" for (noun, kind), count in refiled.items())
    return ", ".join(parts) or "No changes"


def by_folder(changes: Sequence[Change]) -> list[tuple[str, list[Change]]]:
    """The changes in each folder, under its path. First, under "", come moves and all that is in no folder."""
    groups: dict[tuple[str, str], list[Change]] = {("", ""): []}
    for each in changes:
        is_filed = each.folder and not each.is_refiling
        groups.setdefault((each.ruleset, each.folder) if is_filed else ("", ""), []).append(each)
    return [(folder, group) for (_, folder), group in groups.items() if group]


def change_lines(changes: Sequence[Change], line_of: Callable[[Change], str] = str) -> Iterator[str]:
    """A line for each change. Those in a folder are indented below its path."""
    for folder, group in by_folder(changes):
        yield from [f"In {place_words(_brief(folder))}:"] if folder else []
        yield from (f"{'  ' if folder else ''}{line_of(each)}" for each in group)


@dataclass(frozen=True, slots=True)
class _Comparison:
    printers: tuple[ItemPrinter, ItemPrinter]
    section: str = ""
    owner: str = ""  # the fact whose members these are
    ruleset: RuleSet | None = None  # the newer, whose display formats are used

    def of_lists(self, old: Item, new: Item) -> Iterator[Change]:
        for name in fields_of(new).lists:
            before, after = getattr(old, name), getattr(new, name)
            pairs = paired(before, after, self.printers)
            former = {place: at for at, place in pairs.items()}
            kept = ((before[at], after[place]) for at, place in sorted(pairs.items()))
            moves = folder_moves(before, after, kept) if name == "rules" else []
            yield from map(self._of_move, moves)
            for place, item in enumerate(after):
                if place in former:
                    yield from self._of_items(before[former[place]], item)
                    yield from self._of_bookkeeping(before[former[place]], item, (before, after))
                else:
                    yield self._change("added", None, item)
            carried = {each.old: each.new for each in moves if each.is_whole}
            for change in (self._change("removed", item, None) for at, item in enumerate(before) if at not in pairs):
                yield replace(change, folder=moved_path(change.folder, carried)) if carried else change
            if name == "rules" and isinstance(new, RuleSet) and new.mode == "inference":
                yield from (self._change("moved", before[at], after[pairs[at]]) for at in moved(after, pairs))

    def _of_move(self, move: FolderMove) -> Change:
        names = tuple(new.name for _, new in move.rules)
        kind: Kind = "renamed" if move.is_whole and parent_of(move.old) == parent_of(move.new) else "moved"
        if move.is_whole:
            item, name = "folder", move.new
        elif len(names) == 1:
            item, name = noun_of(move.rules[0][1]), names[0]
        else:
            item, name = "rules", listing([f'"{each}"' for each in names])

        def texts() -> tuple[str, str]:
            before, after = ("\n".join(map(_filing_text, side)) for side in zip(*move.rules, strict=True))
            return before, after

        return Change(kind, item, name, self.section, FOLDER.field, move.old, move.new, False, texts, move.new, names)

    def _of_items(self, old: Item, new: Item) -> Iterator[Change]:
        if old == new:
            return
        others = fields_of(new).content[1:]
        if name_of(old) != name_of(new):
            yield self._change("renamed", old, new, "", name_of(old), name_of(new))
        for name in others:
            if name != FOLDER.field and getattr(old, name) != getattr(new, name):
                yield from self._of_field(old, new, name)
        if (reasons := [*map(_waivers, (old, new))])[0] != reasons[1]:
            yield replace(self._change("changed", old, new, "waivers", *reasons), bears_on_runs=False)
        if fields_of(new).lists:
            printers = self.printers[0].within(old), self.printers[1].within(new)
            is_section = isinstance(new, RuleSet | Vocabulary)
            ruleset = new if isinstance(new, RuleSet) else None
            inner = (
                _Comparison(printers, name_of(new), "", ruleset)
                if is_section
                else replace(self, owner=f"{name_of(new)}.")
            )
            yield from inner.of_lists(old, new)

    def _of_bookkeeping(self, old: Item, new: Item, lists: Iterable[Sequence[Item]]) -> Iterator[Change]:
        """A version's number counts where it chooses among namesakes, and `target` where it decides a type."""
        if isinstance(old, RuleSet | Vocabulary) and isinstance(new, RuleSet | Vocabulary):
            has_namesake = any(sum(name_of(each) == new.name for each in items) > 1 for items in lists)
            if old.version != new.version and has_namesake:
                yield self._change("changed", old, new, "version", old.version, new.version)
        if isinstance(old, RuleSet) and isinstance(new, RuleSet) and bool(old.target) != bool(new.target):
            shapes = TreeShapes()
            if len({shapes.of_types(check(replace(new, target=each.target))) for each in (old, new)}) > 1:
                yield self._change("changed", old, new, "target", old.target, new.target)

    def _of_field(self, old: Item, new: Item, name: str) -> Iterator[Change]:
        before, after = self.printers[0].field(old, name), self.printers[1].field(new, name)
        if before == after or (isinstance(before, Clause) and _words(before) == _words(after)):
            return
        if isinstance(old, Rule) and isinstance(new, Rule) and name == "table" and before and after:
            yield from self._of_tables(replace(old, table=before), replace(new, table=after))
        elif name == "active":
            yield self._change("switched", old, new, name, *(("off", "on") if after else ("on", "off")))
        else:
            kind: Kind = "reprioritised" if name == "priority" else "changed"
            part = _PARTS.get(name, name.removeprefix("is_").replace("_", " "))
            change = self._change(kind, old, new, part, _value_text(name, before), _value_text(name, after))
            yield replace(change, bears_on_runs=False) if is_passive(new, name) else change

    def _of_tables(self, old: Rule, new: Rule) -> Iterator[Change]:
        """The changes of a table. Each shows only the rows that it is about."""
        before, after = old.table, new.table
        assert before is not None and after is not None

        def change(
            kind: Kind, part: str, values: Iterable[str], was: int | None = None, now: int | None = None
        ) -> Change:
            shown = (
                replace(rule, table=table.with_noted_rows([] if at is None else [(*table.rows[at], table.note(at))]))
                for rule, table, at in ((old, before, was), (new, after, now))
            )
            return self._change(kind, next(shown), next(shown), part, *values)

        for name in fields_besides(DecisionTable, {DecisionTable: "columns rows lines notes"}):
            if (values := [getattr(each, name) for each in (before, after)])[0] != values[1]:
                found = change("changed", name.replace("_", " "), (_value_text(name, each) for each in values))
                yield replace(found, bears_on_runs=not is_passive(after, name))
        if before.columns != after.columns:
            yield change("changed", "columns", (" | ".join(map(str, each.columns)) for each in (before, after)))
        changed = [*_changed_rows(before, after)]
        formats = [
            [declared_format(self.ruleset, each.text, new.slots) if self.ruleset else "" for each in table.columns]
            for table in (before, after)
        ]
        for kind, was, now in changed:
            rows = [() if at is None else each.rows[at] for each, at in ((before, was), (after, now))]
            found = change(kind, f"row {(was or 0 if now is None else now) + 1}", map(" | ".join, rows), was, now)
            if any(formats[1]):
                first, second = map(_displayed_row, rows, formats)
                found = replace(found, displayed=(first, second)) if first != second else found  # 1.0 is not 1.00
            yield found
        for was, now in _same_rows(before, after, changed) if before.notes or after.notes else ():
            if (notes := (before.note(was), after.note(now)))[0] != notes[1]:
                yield replace(change("changed", f"note of row {now + 1}", notes, was, now), bears_on_runs=False)

    def _change(self, kind: Kind, old: Item | None, new: Item | None, part: str = "", *values: str) -> Change:
        item = new or old
        assert item is not None

        def texts() -> tuple[str, str]:
            shown = (heading(old), heading(new)) if old and new else (old, new)
            return self.printers[0].text(shown[0]), self.printers[1].text(shown[1])

        before, after = values or ("", "")
        bears = not isinstance(item, Scenario) and not (bool(old) != bool(new) and _gives_only_formats(item))
        name = self.owner + name_of(item)
        folder = item.folder if isinstance(item, Rule) else ""
        return Change(kind, noun_of(item), name, self.section, part, before, after, bears, texts, folder)


def _displayed_row(row: Row, formats: Sequence[str]) -> str:
    return " | ".join(displayed_cell(text, shown) or text for text, shown in zip(row, formats, strict=False))


def _filing_text(rule: Rule) -> str:
    """The lines of a rule that say which it is, and where."""
    line = f"\n    {FOLDER.keyword} {quoted_text(rule.folder)}" if rule.folder else ""
    return f"{noun_of(rule)} {quoted_text(rule.name)}{line}"


def _gives_only_formats(item: Item) -> bool:
    """Whether it is a member's line, or an external fact, that is there only for display formats."""
    if isinstance(item, FactDeclaration):
        is_bare = item == FactDeclaration(item.name, item.members, is_external=True)
        return is_bare and bool(item.members) and all(map(_gives_only_formats, item.members))
    return (
        isinstance(item, MemberDeclaration)
        and bool(item.shown)
        and item == MemberDeclaration(item.path, shown=item.shown)
    )


def _changed_rows(
    old: DecisionTable, new: DecisionTable
) -> Iterator[tuple[Literal["added", "removed", "changed", "moved"], int | None, int | None]]:
    """What happened to each row that changed, with its old place and its new one."""
    before = _in_columns_of(new, old)
    changed = list(stretches(before, new.rows))
    gone = Counter(before[at] for places, _ in changed for at in places)
    shifted = gone & Counter(new.rows[at] for _, places in changed for at in places)
    left, arrived = shifted.copy(), shifted.copy()
    for old_places, new_places in changed:
        lost = [at for at in old_places if not _take(left, before[at])]
        found = []
        for at in new_places:
            if _take(arrived, new.rows[at]):
                yield "moved", None, at
            else:
                found.append(at)
        for was, now in zip_longest(lost, found):
            yield "removed" if now is None else "added" if was is None else "changed", was, now


def _same_rows(
    old: DecisionTable, new: DecisionTable, changed: Iterable[tuple[str, int | None, int | None]]
) -> list[tuple[int, int]]:
    """The old and the new place of each row that both tables have."""
    before = _in_columns_of(new, old)
    pairs = aligned(before, new.rows) | {was: now for _, was, now in changed if was is not None and now is not None}
    left = {row: at for at, row in enumerate(before) if at not in pairs}
    moves = [now for kind, _, now in changed if kind == "moved" and now is not None]
    return sorted([*pairs.items(), *((left[new.rows[at]], at) for at in moves if new.rows[at] in left)])


def _in_columns_of(new: DecisionTable, old: DecisionTable) -> Sequence[Row]:
    """The old rows, so arranged that adding or moving a column does not change every one of them."""
    if old.columns == new.columns or len(set(old.columns)) < len(old.columns):
        return old.rows
    places = {column: at for at, column in enumerate(old.columns)}
    if len(old.columns) == len(new.columns):  # a column with a new heading is the one that stood there
        places |= {
            each: at for at, each in enumerate(new.columns) if each not in places and old.columns[at] not in new.columns
        }
    blank = {"if": "-", "then": ""}
    return [
        tuple(row[places[each]] if each in places else blank[each.part] for each in new.columns) for row in old.rows
    ]


def _take(counts: Counter[Row], row: Row) -> bool:
    counts[row] -= 1
    return counts[row] >= 0


def _waivers(item: Item) -> str:
    waivers = (each for each in getattr(item, "details", ()) if each[0].startswith(WAIVER))
    return ", ".join(f"{name.removeprefix(WAIVER)} ({reason})" for name, reason in sorted(waivers))


def _words(clause: Clause) -> list[object]:
    """The clause's tokens. In the wording of a term, letter case and the amount of space do not count."""
    tokens = scan(clause.text or "") if "[" in (clause.text or "") else ()
    return [each.text.casefold().split() if each.type == "WORDING" else each.text for each in tokens] or [clause.text]


def _value_text(name: str, value: Any) -> str:
    match value:
        case Clause():
            return value.text or ""
        case DecisionTable():
            return f"{len(value.rows):,} rows"
        case TypeName():
            return type_text(value)
        case bool():
            return "yes" if value else "no"
        case tuple() if name == "slots":
            return for_text(value)
        case tuple():
            return ("\n" if name == "expectations" else ", ").join(_entry_text(each) for each in value)
    return "" if value is None else str(value)


def _entry_text(entry: Any) -> str:
    if hasattr(entry, "__dataclass_fields__"):
        entry = tuple(getattr(entry, name) for name in entry.__dataclass_fields__)
        return " ".join(_value_text("", each) for each in entry).strip()
    return " = ".join(_value_text("", each) for each in entry) if isinstance(entry, tuple) else str(entry)


def _brief(text: str) -> str:
    return shortened("; ".join(text.splitlines()), _SHOWN)
